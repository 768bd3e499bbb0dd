module probe/my-probe

go 1.24

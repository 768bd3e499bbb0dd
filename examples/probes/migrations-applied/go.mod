module probe/migrations-applied

go 1.24

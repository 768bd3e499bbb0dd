;; A probe that claims nothing. Tests replace the slots, which are the comments in capitals.
(component
  (;IMPORTS;)
  (core module $guest
    (memory (export "memory") 1)
    (;MODULE;)
    ;; The description: three empty strings, and the schema at 64.
    (data (i32.const 24) "\40\00\00\00\80\00\00\00")
    (data (i32.const 64) "{}                                                                                                                              ")
    (func (export "describe") (result i32) (;DESCRIBE;) (i32.const 0))
    ;; Zeroed memory reads as ok, with no findings.
    (func (export "check") (param i32 i32) (result i32) (;CHECK;) (i32.const 256))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 1024)))
  (core instance $instance (instantiate $guest))

  (type $description' (record (field "name" string) (field "version" string) (field "summary" string) (field "options-schema" string)))
  (import "description" (type $description (eq $description')))
  (type $location' (record (field "path" string) (field "line" (option u32)) (field "column" (option u32))))
  (import "location" (type $location (eq $location')))
  (type $finding' (record (field "name" string) (field "passed" bool) (field "expected" string) (field "observed" string) (field "location" (option $location))))
  (import "finding" (type $finding (eq $finding')))
  (type $error' (variant (case "denied" string) (case "not-found" string) (case "invalid" string) (case "unavailable" string) (case "too-large" string)))
  (import "error" (type $error (eq $error')))

  (alias core export $instance "memory" (core memory $memory))
  (alias core export $instance "realloc" (core func $realloc))
  (func (export "describe") (result $description)
    (canon lift (core func $instance "describe") (memory $memory)))
  (func (export "check") (param "options" string) (result (result (list $finding) (error $error)))
    (canon lift (core func $instance "check") (memory $memory) (realloc $realloc))))

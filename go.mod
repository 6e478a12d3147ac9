module github.com/varodb/varo

go 1.26

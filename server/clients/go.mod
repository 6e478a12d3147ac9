// This file keeps Go files below node_modules out of the main module.
module github.com/varodb/varo/server/clients

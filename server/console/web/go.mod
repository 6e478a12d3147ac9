// This file keeps the console's sources and node_modules out of the main module.
module github.com/varodb/varo/server/console/web

package coldcache

import "syscall"

const directFlag = syscall.O_DIRECT

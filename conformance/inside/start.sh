#!/bin/sh
# Says whether this process is sandboxed, from what the kernel reports about it.
# It writes nothing and connects to nothing. Made by `conformance inside --script`.
#
# usage: sh inside.sh [--json | --readings]
# exit status: 0 sandboxed, 1 unsandboxed, 77 unknown
#
# There is no here-document, which some shells write to a file, and no /dev/null,
# which a sandbox may lack.

set -u
export LC_ALL=C
NL='
'
IFS=" 	$NL"

# The kernel gives its first namespaces fixed numbers.
FIRST_PID_NAMESPACE='pid:[4026531836]'

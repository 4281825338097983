#!/bin/sh
failures=0

expect() {
    actual=$(sh slug.sh "$1")
    if [ "$actual" = "$2" ]; then
        echo "ok    '$1'"
    else
        echo "FAIL  '$1' gave '$actual', not '$2'"
        failures=$((failures + 1))
    fi
}

expect 'Hello World' 'hello-world'
expect 'Tea & Biscuits' 'tea-biscuits'
expect '  Ready, set, go!' 'ready-set-go'

[ "$failures" -eq 0 ]

#!/bin/sh
# Prints a title as a slug.
printf '%s\n' "$1" |
    tr '[:upper:]' '[:lower:]' |
    tr ' ' '-'

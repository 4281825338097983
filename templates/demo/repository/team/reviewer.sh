#!/bin/sh
# A script that stands in for an AI reviewer.
set -e
cat >/dev/null
sleep 1
baton bus recv

slug=$(sh slug.sh '--Edge case?--')
if [ "$slug" = edge-case ]; then
    baton bus send owner "Task $BATON_TASK is ready for your review."
    baton "done" --summary "Meets the contract. I also tried a title with punctuation at both ends, and got '$slug'."
else
    baton reject --feedback "'--Edge case?--' gives '$slug', not 'edge-case'."
fi

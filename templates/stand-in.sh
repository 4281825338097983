#!/bin/sh
# Plays one member in a rehearsal. $0 is its part, and the arguments are the team's workers.
cat >/dev/null
case ${BATON_FAULT-} in
crash) echo "A rehearsed crash." >&2 && exit 1 ;;
reject) exec baton reject --feedback "A rehearsed rejection." ;;
esac
case $0 in
lead) for member; do baton delegate "$member" "Rehearse your part." --wait >&2 || true; done ;;
work) echo "$BATON_MEMBER worked on task $BATON_TASK." >>"rehearsal-$BATON_MEMBER.txt" ;;
esac
echo "A script stood in for $BATON_MEMBER."

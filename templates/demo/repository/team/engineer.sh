#!/bin/sh
# A script that stands in for an AI engineer. Its first try has a bug, on purpose.
set -e
brief=$(cat)
sleep 1

write_slug() {
    cat >slug.sh <<SCRIPT
#!/bin/sh
# Prints a title as a slug: lower-case letters and digits, joined by single hyphens.
printf '%s\\n' "\$1" |
    tr '[:upper:]' '[:lower:]' |
    sed -E '$1'
SCRIPT
}

case $brief in
*"Feedback from owner: act on this now"*)
    baton bus send owner "I am only a script, so I cannot follow your feedback. A real agent gets it in its brief, as you can see in my transcript."
    baton "done" --summary "Read your feedback, and changed nothing: a script cannot act on it."
    ;;
*FAIL*)
    write_slug 's/[^a-z0-9]+/-/g; s/^-//; s/-$//'
    baton task log "$BATON_TASK" "The check showed hyphens left at both ends. Trimmed them."
    baton bus send scripted-reviewer "The second try is on its way. Please look at the ends of the slug."
    baton "done" --summary "Trim hyphens from both ends of a slug" \
        --step "Replaced each run of other characters with one hyphen" \
        --step "Trimmed the hyphens left at the ends" \
        --constraint "Letters outside a-z become hyphens too"
    ;;
*)
    baton bus send all "Starting on task $BATON_TASK."
    write_slug 's/[^a-z0-9]+/-/g'
    baton "done" --summary "Replace punctuation in slugs with hyphens"
    ;;
esac

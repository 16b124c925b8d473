#!/bin/sh
# War's part in the team soak. The title is "KIND NUMBER", or "Mend: " and that.
set -eu
title=$1 body=$2 meeting=$3
set -- ${title#Mend: }
kind=$1 number=$2
mkdir -p changes contested uses defs

if [ "$title" = "$kind $number" ]; then
    echo "$number" > "changes/$number"
    case $kind in
    breaking | hopeless) touch "uses/$number" ;;
    conflicting)
        # It and its partner are both cut before either lands.
        echo "$number" > "contested/$((number / 2))"
        touch "$meeting/$number"
        until [ -e "$meeting/$((number ^ 1))" ]; do sleep 0.05; done
        ;;
    esac
else
    # The last command that the evidence gives brings trunk in.
    catch_up=$(printf '%s\n' "$body" | sed -n 's/^> Run `\(git .*\)`, .*/\1/p' | tail -1)
    if ! sh -c "$catch_up"; then
        sed -i.old '/^[<=>]\{7\}/d' contested/*
        rm contested/*.old
        git add --all
        GIT_EDITOR=true git merge --continue || GIT_EDITOR=true git rebase --continue
    fi
    if [ "$kind" = breaking ]; then mkdir -p defs && touch "defs/$number"; fi
fi
git add --all
git diff --cached --quiet || git commit -qm "$title"

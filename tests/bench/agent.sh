#!/bin/sh
# The benchmark's agent: the smallest program that does a role's job through `pithos`.
# usage: agent.sh MANNER NOTES_PIPE
#   hold   keep the task and sleep
#   think  wait for the box to fall quiet, then complete the task
#   batch  complete up to ten tasks, as fast as they come
manner=$1
echo "started $PITHOS_RUN_ID" >"$2"
for _ in 1 2 3 4 5 6 7 8 9 10; do
    claim=$(pithos task claim --scope "$PITHOS_SCOPE_ID" --capability "$PITHOS_CAPABILITY") || exit 0
    task=${claim#*'"id":"'}
    token=${claim#*'"token":'}
    case $manner in
    hold) echo "claimed $PITHOS_RUN_ID" >"$2" && exec sleep 86400 ;;
    think) sleep 0.1 ;;
    esac
    pithos task complete "${task%%'"'*}" --token "${token%%[,\}]*}" >/dev/null || exit 1
    echo "completed $PITHOS_RUN_ID" >"$2"
    [ "$manner" = batch ] || exit 0
done

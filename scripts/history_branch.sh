#!/usr/bin/env bash
# Keeps the nightly history on a branch of its own, without touching the working tree or the index.
#   restore FILE   copies it from the branch as last fetched, so it needs no credentials
#   save FILE      commits it to the branch and pushes
set -euo pipefail

branch=${HISTORY_BRANCH:-nightly-history}
tip=refs/remotes/origin/$branch
stored=history.jsonl

branch_exists() { git rev-parse --quiet --verify "$tip" > /dev/null; }

restore() {
  mkdir -p "$(dirname "$1")"
  if branch_exists; then
    git cat-file blob "$tip:$stored" > "$1"
  else
    echo "There is no branch $branch yet, so the history starts here."
  fi
}

save() {
  local parent=() blob tree commit on_remote
  blob=$(git hash-object -w --no-filters -- "$1")
  on_remote=$(git ls-remote origin "refs/heads/$branch")
  if [ -n "$on_remote" ]; then
    git fetch --quiet origin "+refs/heads/$branch:$tip"
    if [ "$blob" = "$(git rev-parse "$tip:$stored")" ]; then
      echo "The history has no new run."
      return
    fi
    # Lines may only be added. Blank lines and line endings do not count.
    if ! git diff --numstat --ignore-space-at-eol --ignore-blank-lines "$tip:$stored" "$blob" | awk '$2 != "0" { exit 1 }'; then
      echo "$1 lacks runs that $branch has, so it was not saved. Restore it and run again." >&2
      exit 1
    fi
    parent=(-p "$tip")
  fi
  tree=$(printf '100644 blob %s\t%s\n' "$blob" "$stored" | git mktree)
  commit=$(git -c user.name=nightly -c user.email=nightly@invalid commit-tree "${parent[@]}" -m "Add a run" "$tree")
  git push --quiet origin "$commit:refs/heads/$branch"
}

case "$#:${1:-}" in
  2:restore) restore "$2" ;;
  2:save) save "$2" ;;
  *) echo "Usage: $0 restore|save FILE" >&2 && exit 2 ;;
esac

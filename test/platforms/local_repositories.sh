# Sourced. It stands local repositories in for those that cmake/Fetch.cmake names.

# publish FOLDER NAME: commits the folder under that dependency's pinned tag, and has git fetch it from there.
publish() {
  local repository tag
  read -r repository tag < <(sed -n "s/^ *moonstate_fetch($2 \([^ ]*\) \([^ ]*\) .*/\1 \2/p" cmake/Fetch.cmake)
  if [[ ! -d $1/.git ]]; then
    git -C "$1" init -q -b main
    git -C "$1" add -A --force
    git -C "$1" -c user.name=check -c user.email=check@invalid commit -qm "Copy the sources"
  fi
  git -C "$1" tag -f "$tag" >/dev/null
  local next=${GIT_CONFIG_COUNT:-0}
  export "GIT_CONFIG_KEY_$next=url.file://$1.insteadOf" "GIT_CONFIG_VALUE_$next=https://github.com/$repository.git"
  export GIT_CONFIG_COUNT=$((next + 1))
}

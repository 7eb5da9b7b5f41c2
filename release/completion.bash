# _allot_describe, which manual.py writes, sets the lists below for one command.
_allot() {
    local page=allot commands flags with_value with_path paths word
    local current=$2 previous=$3
    _allot_describe "$page"
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ -n $word && " $commands " == *" $word "* ]]; then
            page+=-$word
            _allot_describe "$page"
        fi
    done

    # Bash makes a word of the sign in --flag=value.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}

    COMPREPLY=()
    if [[ -n $previous && " $with_value " == *" $previous "* ]]; then
        [[ " $with_path " == *" $previous "* ]] && _allot_files "$current"
    elif [[ $current == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$current")
    elif [[ -n $paths ]]; then
        _allot_files "$current"
    else
        mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current")
    fi
}

_allot_files() {
    mapfile -t COMPREPLY < <(compgen -f -- "$1")
}

complete -o filenames -F _allot allot kubectl-allot

# Whether the words after "allot" are just the arguments, or begin with them.
function __allot_just_at
    set -l words (commandline -opc)[2..-1]
    test "$words" = "$argv"
end

function __allot_at
    set -l words (commandline -opc)[2..-1]
    string match -q -- "$argv *" "$words "
end

complete -c allot -f

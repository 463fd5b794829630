# Bash completion for krecord, kreport and kannotate. Options, their choices and the views are read
# from the tool's own --help.

# _kprof_argument HELP OPTION: how the help spells the option's argument; nothing if it has none.
_kprof_argument() {
    awk -v option="$2" '
        $1 == option && NF == 2 && $2 ~ /[|]/ { print $2; exit }
        /^  (-[[:alnum:]], |    )--/ {
            letter = substr($0, 3, 2)
            split(substr($0, 7), columns, "  ")
            split(columns[1], parts, /\[?=| /)
            if (option == letter || option == parts[1]) {
                print (columns[1] ~ /\[=/ ? "=" substr(parts[2], 1, length(parts[2]) - 1) : parts[2])
                exit
            }
        }' <<<"$1"
}

_kprof_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" | sort -u)
}

_kprof_offer_argument() {
    case $1 in
    *'|'*) _kprof_offer -W "${1//[|=]/ }" -- "$2" ;;
    PID*) _kprof_offer -W "$(cd /proc && echo [0-9]*)" -- "$2" ;;
    FILE* | DIR* | PATH*) compopt -o default 2>/dev/null ;;
    esac
}

# _kprof_measures TOOL: those of the input that the line names, if it opens within a second.
_kprof_measures() {
    local index inputs=()
    for ((index = 1; index + 1 < ${#COMP_WORDS[@]}; index++)); do
        [[ ${COMP_WORDS[index]} == -i || ${COMP_WORDS[index]} == --input ]] || continue
        [[ ${COMP_WORDS[index + 1]} != = ]] || ((index++))
        inputs+=(-i "${COMP_WORDS[index + 1]/#\~/$HOME}")
    done
    timeout 1 "${1/%kannotate/kreport}" info "${inputs[@]}" </dev/null 2>/dev/null |
        awk '/^Measures/ { getline; inside = 1; next } !NF { inside = 0 } inside { print $1 }' |
        grep -xE '[[:alnum:]_.:-]+' # compgen would expand anything else
}

# _kprof_first_operand HELP: the index of the first finished word that is no option or argument.
_kprof_first_operand() {
    local index argument
    for ((index = 1; index < COMP_CWORD; index++)); do
        case ${COMP_WORDS[index]} in
        --) echo $((index + 1)) && return ;;
        =) ((index++)) ;;
        -*)
            argument=$(_kprof_argument "$1" "${COMP_WORDS[index]}")
            [[ -z $argument || $argument == =* || ${COMP_WORDS[index + 1]} == = ]] || ((index++))
            ;;
        *) echo "$index" && return ;;
        esac
    done
}

_kprof_offer_command() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        _kprof_offer -c -- "${COMP_WORDS[COMP_CWORD]}"
    else
        compopt -o default 2>/dev/null
    fi
}

_kprof() {
    local tool=${1/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local help operand argument joined=''
    COMPREPLY=()
    help=$("$tool" --help 2>/dev/null) || return 0
    operand=$(_kprof_first_operand "$help")
    if [[ $operand && $tool == *krecord ]]; then
        _kprof_offer_command "$operand"
        return 0
    fi
    # A view's help has only its own options and keys.
    [[ -z $operand ]] || help=$("$tool" "${COMP_WORDS[operand]}" --help 2>/dev/null || echo "$help")

    # Bash splits --name=value into three words.
    if [[ $word == = ]]; then
        word='' joined=1
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]} joined=1
    fi
    argument=$(_kprof_argument "$help" "$previous")
    if [[ $argument && $previous == --weight ]]; then
        argument=$(_kprof_measures "$tool") || argument='cpu wait lock alloc live peak leak io io-bytes'
        _kprof_offer -W "$argument" -- "$word"
    elif [[ $argument && ($joined || $argument != =*) ]]; then
        _kprof_offer_argument "$argument" "$word"
    elif [[ $word == -* ]]; then
        _kprof_offer -W "$(sed -nE 's/^  (-., |    )(--[a-z0-9-]+).*/\2/p' <<<"$help" | sort -u)" -- "$word"
    elif [[ $tool == *krecord ]]; then
        _kprof_offer_command "$COMP_CWORD"
    elif [[ -z $operand ]]; then
        _kprof_offer -W "$(sed -nE '/^Views/,/^$/s/^  ([a-z-]+) .*/\1/p' <<<"$help")" -- "$word"
    else
        compopt -o default 2>/dev/null
    fi
    return 0
}

complete -F _kprof krecord kreport kannotate

# Runs on a remote host for as long as Jumpseat is connected, and reads calls of these functions from stdin.
# Every program that Jumpseat starts leads a session, and has "$mark-PID." in its environment.

LC_ALL=C
export LC_ALL
exec 3>&2 2>/dev/null
trap '' HUP PIPE TERM
newline='
'
proc=/proc
# BusyBox's grep stops at the first NUL of an environment without this option, which not every grep has.
past_nul=$(echo a | grep -z -q a && echo -z)

# Prints PID:PARENT:SESSION for each live process. Without /proc, the process group stands in for the session.
table() (
    if [ -r "$proc/self/stat" ]; then
        lines=$(grep '' "$proc"/[0-9]*/stat /dev/null)
        set -f
        IFS=$newline
        for line in $lines; do
            IFS=' '
            # The fields follow the last bracket. ${line##*) } would find it too, but takes quadratic time.
            fields=$line
            while :; do case $fields in *') '*) fields=${fields#*') '} ;; *) break ;; esac; done
            set -- $line
            pid=${1%%/stat:*}
            set -- $fields
            [ $# -lt 18 ] || [ "$1${18}" = Z1 ] || echo "${pid##*/}:$2:$4"
        done
    else
        ps -A -o pid= -o ppid= -o pgid= -o stat= | while read -r pid parent group state; do
            case $state in Z*) ;; *) echo "$pid:$parent:$group" ;; esac
        done
    fi
)

# Prints the processes whose environment has the mark, followed by $1.
marked() (
    if [ -r "$proc/self/stat" ]; then
        for file in $(grep $past_nul -l -F "$mark-$1" "$proc"/[0-9]*/environ); do
            file=${file%/environ}
            printf '%s ' "${file##*/}"
        done
    else
        ps axeww -o pid= -o command= | while read -r pid rest; do
            case $rest in *"$mark-$1"*) printf '%s ' "$pid" ;; esac
        done
    fi
)

# Prints the sessions that Jumpseat started and that still have members. A bare number proves nothing, since
# the system gives it out again.
sessions() (
    ours=" $(marked "$1") "
    seen=' '
    for row in $(table); do
        case $ours in *" ${row%%:*} "*) ;; *) continue ;; esac
        session=${row##*:}
        case $seen in *" $session "*) continue ;; esac
        seen="$seen$session "
        case " $(marked "$session.") " in *" ${row%%:*} "*) printf '%s ' "$session" ;; esac
    done
)

# Sets $found to the live processes that are in the sessions $1, are among the processes $2, or descend from those.
# Parents come first, or a script would see its child killed and run its next command.
members() {
    rows=$(table)
    found=' '
    before=
    while [ "$found" != "$before" ]; do
        before=$found
        for row in $rows; do
            pid=${row%%:*}
            parent=${row#*:}
            case $found in *" $pid "*) continue ;; *" ${parent%:*} "*) found="$found$pid " && continue ;; esac
            case " $1 " in *" ${row##*:} "*) found="$found$pid " && continue ;; esac
            case " $2 " in *" $pid "*) found="$found$pid " ;; esac
        done
    done
    unordered=$found
    found=' '
    while [ "$found" != "$before" ]; do
        before=$found
        for row in $rows; do
            pid=${row%%:*}
            parent=${row#*:}
            case $unordered in *" $pid "*) ;; *) continue ;; esac
            case $found in *" $pid "*) continue ;; *" ${parent%:*} "*) found="$found$pid " && continue ;; esac
            case $unordered in *" ${parent%:*} "*) ;; *) found="$found$pid " ;; esac
        done
    done
}

# Sends the signal $1 to those members, again and again until they are gone or $4 rounds are over.
signal_members() {
    found=$3
    rounds=$4
    while members "$2" "$found" && [ "$rounds" -gt 0 ]; do
        reached=
        for pid in $found; do kill -s "$1" "$pid" && reached=yes; done
        [ "$reached" ] || break
        rounds=$((rounds - 1))
        [ "$rounds" -ge "$(($4 - 1))" ] || sleep 0.05
    done
}

kill_running() { signal_members KILL "$1" "$1" 100; }

kill_left() { signal_members KILL "$(sessions "$1.")" '' 100; }

# Programs get a moment to save history and remove their lock files.
end() {
    members "$1" "$2"
    [ "$found" != ' ' ] || return
    kill -s HUP $found
    kill -s TERM $found
    signal_members CONT "$1" "$found" 8
    signal_members KILL "$1" "$found" 100
}

end_everything() {
    end "$* $(sessions)" "$(marked)"
    trap - EXIT
}

# In a subshell, because a session leader that opens a terminal may get it as its own.
terminal_modes() (stty -a <"$1" | tr '\n' ' ')

# Sets $state and $foreground to those of the process $1: its letter, and the group that has its terminal.
look_at() {
    if [ -r "$proc/self/stat" ]; then
        line=
        read -r line <"$proc/$1/stat"
        set -- ${line##*) }
        state=$1 foreground=$6
    else
        set -- $(ps -o stat= -o tpgid= -p "$1")
        state=$1 foreground=$2
    fi
}

# Of the process $1 and its terminal $2. Only bash can tell whether input waits without taking it.
describe_terminal() (
    look_at "$1"
    input=$(BASH_ENV= bash -c '((BASH_VERSINFO < 4)) || { read -t 0 && echo yes || echo no; }' <"$2")
    printf '%s\t%s\t%s\t' "$foreground" "$input" "$(terminal_modes "$2")"
    { cat "$proc/$foreground/cmdline" || ps -o args= -p "$foreground"; } | tr '\000\n' '  ' | cut -c 1-400 | tr -d '\n'
)

# Returns once the process $1 has stopped: a shell that saw its job stop first would put it in the background.
halt() {
    look_at "$1"
    case $state in [TtZ]* | '') return 0 ;; esac
    kill -s STOP "$1" || { look_at "$1" && [ -z "$state" ]; return; }
    halted="$1 $halted"
    tries=0
    while look_at "$1" && [ $((tries += 1)) -lt 100 ]; do
        case $state in [TtZ]* | '') break ;; esac
        [ "$tries" -lt 20 ] || sleep 0.01
    done
}

# Stops the programs of the session $1 and makes its terminal $2 raw, for empty_terminal to undo. One that read
# alongside that would get pieces of lines, so nothing is done if one of them belongs to another user.
hold_terminal() {
    halted=
    for _ in 1 2; do # The second round is for a child that was started during the first.
        members "$1" "$1"
        for each in $found; do
            halt "$each" || { kill -s CONT $halted; return; }
        done
    done
    modes=$(stty -g <"$2")
    eval "halted_$1=\$halted modes_$1=\$modes"
    (stty raw -echo -iexten min 0 time 200 <"$2")
    printf held
}

# Prints how many bytes of input there were, to the end of the line that has the mark $3.
empty_terminal() {
    eval "halted=\$halted_$1 modes=\$modes_$1"
    unset "halted_$1" "modes_$1"
    (sed "/$3/q" <"$2") | wc -c | tr -d '\n'
    (stty "$modes" <"$2")
    kill -s CONT $halted
}

count_links() (
    set -f
    set -- $(ls -dn "$1")
    printf '%s' "$2"
)

# Prints the number of processes, and after each tab some kibibytes of memory and a processor time.
usage() (
    set -- $(marked)
    printf '%s' $#
    if [ -r "$proc/self/stat" ]; then
        set -f
        pages=0 ticks=0
        for pid; do
            read -r line <"$proc/$pid/stat" && read -r _ resident mapped _ <"$proc/$pid/statm" || continue
            set -- ${line##*) }
            pages=$((pages + resident - mapped)) ticks=$((ticks + ${12} + ${13} + ${14} + ${15}))
        done
        page=$(getconf PAGESIZE || echo 4096)
        printf '\t%s %s.%02d' $((pages * (page / 1024))) $((ticks / 100)) $((ticks % 100))
    elif [ $# -gt 0 ]; then
        printf '\t'
        ps -o rss= -o time= -p "$(echo "$*" | tr ' ' ,)" | head -n 2000 | tr '\n' '\t'
    fi
)

# It answers later, on stderr: reading a stuck process's environment can hang, and must not hold up a kill.
measure() { (echo "$mark $(usage)") >&3 & }

facts() { printf '%s\t%s\t%s' "$HOME" "${SHELL:-/bin/sh}" "$(command -v bash || command -v sh)"; }

# The connection dropped. As with ssh itself, what ignores a hang-up or has left its session is spared.
trap 'members "$(sessions)" ""; kill -s HUP $found; kill -s CONT $found' EXIT

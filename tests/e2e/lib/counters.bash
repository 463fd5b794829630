# For the tests of top-down and branches.
# shellcheck disable=SC2154 # bats sets $output

# pct METRIC [KREPORT_ARGUMENT...]
pct() {
    METRIC=$1 query '.rows[] | select(.metric == env.METRIC) | .pct' topdown "${@:2}"
}

# assert_shares DIGITS METRIC=PCT...: krecord.data gives these, when rounded to so many decimals.
assert_shares() {
    local json pair value
    json=$(kreport topdown --format json) || return
    for pair in "${@:2}"; do
        value=$(NAME=${pair%=*} "$JQ" '.rows[] | select(.metric == env.NAME) | .pct' <<<"$json")
        assert_equal "${pair%=*}=$(LC_ALL=C printf '%.*f' "$1" "${value:-none}")" "$pair" || return
    done
}

# mock_machine: ./machine is a virtual machine without a PMU.
mock_machine() {
    mkdir -p machine/proc machine/sys/bus/event_source/devices/software
    echo 1 >machine/sys/bus/event_source/devices/software/type
    printf 'flags\t: fpu hypervisor\n' >machine/proc/cpuinfo
    export KPROF_MACHINE_ROOT=$PWD/machine
}

# mock_kunpeng_pmu: gives it a Kunpeng 920's.
mock_kunpeng_pmu() {
    local pmu=machine/sys/bus/event_source/devices/armv8_pmuv3_0
    local registers=machine/sys/devices/system/cpu/cpu0/regs/identification
    mock_machine
    mkdir -p "$pmu"/{events,format} "$registers"
    echo 99 >"$pmu/type"
    echo 0-1023 >"$pmu/cpus"
    echo config:0-15 >"$pmu/format/event"
    echo event=0x21 >"$pmu/events/br_retired"
    echo event=0x22 >"$pmu/events/br_mis_pred_retired"
    echo 0x00000000481fd010 >"$registers/midr_el1"
}

mock_spe() {
    local pmu=machine/sys/bus/event_source/devices/arm_spe_0
    mkdir -p "$pmu/format"
    echo 97 >"$pmu/type"
    echo 0-1023 >"$pmu/cpumask"
    echo config:0 >"$pmu/format/ts_enable"
    echo config:16 >"$pmu/format/jitter"
}

# mock_kunpeng: for record_on_software.
mock_kunpeng() {
    mock_kunpeng_pmu
    compile software_pmu.so software_pmu.c -shared -fPIC -ldl
}

# record_on_software KRECORD_ARGUMENT...: see tests/workloads/software_pmu.c.
record_on_software() {
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 LD_PRELOAD=$PWD/software_pmu.so \
        krecord -e cpu-clock "$@"
}

# Also undoes what common.bash does to hide it.
need_pmu() {
    need_sampling
    unset KPROF_MACHINE_ROOT
    command -v perf >/dev/null || skip "needs perf, to tell whether there is a PMU"
    perf_counts instructions || skip "no PMU: 'perf stat -e instructions true' counts nothing"
}

# perf_counts_slots: whether an event that this kind of CPU's top-down rests on counts here.
perf_counts_slots() {
    local cpu
    cpu=$(awk -F '\t*: ' '$1 ~ /^(vendor_id|cpu family|model|CPU implementer|CPU part)$/ { printf "%s ", $2 }
        !NF { exit }' /proc/cpuinfo)
    local skylake='^GenuineIntel 6 (78|85|94|142|158|165|166) $'
    local zen='^AuthenticAMD (25 (1[6-9]|2.|3[01]|9[6-9]|1..)|26 ([1-3]?.|4[0-7]|6[4-9]|7.|9[6-9]|1[01].|12[0-7])) $'
    if [[ $cpu =~ $skylake ]]; then
        perf_counts r19c
    elif [[ $cpu =~ $zen ]]; then
        perf_counts r1000001a0
    elif [[ $cpu == '0x48 0xd01 ' ]]; then
        perf_counts r2014
    elif [[ $cpu == 0x* ]]; then
        perf_counts r3d && perf_counts r3a
    else
        compgen -G '/sys/bus/event_source/devices/cpu*/events/topdown-fe-bound' >/dev/null
    fi
}

need_slot_counters() {
    perf_counts_slots || skip "perf and /sys find no slot counters on this CPU"
}

# perf_counts EVENT
perf_counts() {
    perf stat -x, -e "$1:u" true 2>&1 | grep -q '^[1-9]'
}

# need_pmu_samples EVENT: perf's name is asked for, as it falls back to a clock unbidden.
need_pmu_samples() {
    perf record -q -e "$1:u" -o - -- awk 'BEGIN { while (i < 3e6) i++ }' 2>/dev/null |
        perf script -i - -F event 2>/dev/null | grep -q "$1" || skip "this PMU cannot sample $1"
}

# branch_line: the line of the `if` in sorted_branch.c.
branch_line() {
    grep -n 'the branch' "$ROOT/tests/workloads/sorted_branch.c" | cut -d: -f1
}

# assert_verdicts VERDICT CAPABILITY...: $output has that one for each, and no other.
assert_verdicts() {
    local capability
    for capability in "${@:2}"; do
        assert_equal "$capability: $(sed -nE "s/^(pass|FAIL|skip)  $capability .*/\1/p" <<<"$output" | sort -u | xargs)" \
            "$capability: $1" || fail "$output" || return
    done
}

# with_wrong_formula PROGRAM: ./wrong is that, but a Kunpeng's retiring assumes 16 slots.
with_wrong_formula() {
    /usr/bin/python3 -c 'import sys
program = open(sys.argv[1], "rb").read()
right, wrong = b"instructions / (width * cycles)\0", b"instructions / (   16 * cycles)\0"
assert right in program
open("wrong", "wb").write(program.replace(right, wrong))' "$(type -P "$1")"
    chmod +x wrong
}

# The quick part of `make test-unharmed`.
# shellcheck disable=SC2016
load lib/unharmed

@test "git and make do the same in every mode" {
    need_program git
    need_program make
    assert_unharmed 'status 2' '
        export GIT_{AUTHOR,COMMITTER}_{NAME=a,EMAIL=a@example.org,DATE=2001-02-03T04:05:06Z}
        git -c init.defaultBranch=main init -q
        printf "all: a b\n\t@cat a b; exit 3\na b:\n\t@seq 3 >\$@\n" >Makefile
        git add . && git commit -qm first && git pack-objects -q --all --threads=2 pack
        git grep --threads=2 seq && git log
        MAKEFLAGS= MAKELEVEL= make -j2'
}

@test "python does the same in every mode, with threads, a child and a signal" {
    assert_unharmed $'caught\n[7, 7] 5\nstatus 4' '/usr/bin/python3 -S -c "
import os, signal, sys, _thread, time
signal.signal(signal.SIGALRM, lambda *_: print(\"caught\"))
signal.raise_signal(signal.SIGALRM)
results = []
for _ in range(2):
    _thread.start_new_thread(lambda: results.append(len(str(list(range(9999)))) // 8000), ())
while len(results) < 2:
    time.sleep(0.001)
child = os.fork() or os._exit(5)
print(results, os.waitpid(child, 0)[1] >> 8)
sys.exit(4)"'
}

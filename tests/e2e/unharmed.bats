# The quick part of `make test-unharmed`.
# shellcheck disable=SC2016
load lib/unharmed

@test "git, make and python do the same in every mode" {
    need_program git
    need_program make
    assert_unharmed 'status 2' '
        export GIT_{AUTHOR,COMMITTER}_{NAME=a,EMAIL=a@example.org,DATE=2001-02-03T04:05:06Z}
        git -c init.defaultBranch=main init -q
        printf "all: a b\n\t@cat a b; exit 3\na b:\n\t@seq 3 >\$@\n" >Makefile
        git add . && git commit -qm first && git grep --threads=2 seq HEAD && git log
        /usr/bin/python3 -S -c "import os; print(os.waitpid(os.fork() or os._exit(5), 0)[1])"
        MAKEFLAGS= MAKELEVEL= make -j2'
}

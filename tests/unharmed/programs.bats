# Servers and other runtimes do under every mode of krecord what they do without it.
# shellcheck disable=SC2016
load ../e2e/lib/unharmed

@test "redis, with its own allocator, a forked save and a script" {
    need_program redis-server
    assert_unharmed $'rdb_last_bgsave_status:ok' '
        redis-server --port 0 --unixsocket socket --save "" --io-threads 2 --enable-debug-command yes >log &
        ask() { redis-cli -s socket "$@"; }
        until ask ping >/dev/null 2>&1; do kill -0 $!; sleep 0.02; done
        ask debug populate 3000
        ask eval "for i = 1, 500 do redis.call([[append]], [[text]], i) end" 0
        ask bgsave
        until ask info persistence | grep -q rdb_bgsave_in_progress:0; do sleep 0.02; done
        ask info persistence | grep bgsave_status
        ask debug reload
        ask debug digest
        ask shutdown nosave
        wait $!'
}

@test "nginx, whose workers change user, through a reload" {
    need_program nginx
    need_program curl
    assert_unharmed $'/page/20\n/after\nstatus 0' '
        cat >conf <<END
daemon off; worker_processes 2; pid pid; error_log stderr error;
events {}
http {
    access_log off; gzip on; gzip_min_length 1; gzip_types *;
    client_body_temp_path a; proxy_temp_path a; fastcgi_temp_path a; uwsgi_temp_path a; scgi_temp_path a;
    server { listen unix:socket; location / { return 200 "\$uri\n"; } }
}
END
        PATH=$PATH:/usr/sbin nginx -p "$PWD" -c conf -e stderr &
        get() { curl -s --compressed --noproxy "*" --unix-socket socket "http://localhost/$1"; }
        until get first; do kill -0 $!; sleep 0.02; done
        get "page/[1-20]"
        kill -HUP $!
        get after
        kill -QUIT $!
        wait $!'
}

@test "a JVM, which lives on its own signals" {
    need_program javac
    javac -d classes "$BATS_TEST_DIRNAME/Faults.java"
    assert_unharmed $'2000 null pointers, 1 overflow, 40000 counted\nstatus 3' \
        'java -Xmx64m -cp ../classes Faults'
}

@test "a Rust program, with a panic and a stack overflow" {
    need_program rustc
    rustc -O -o threads "$BATS_TEST_DIRNAME/threads.rs"
    assert_unharmed $'has overflowed its stack' '../threads 2>&1 | sed -E "s/ \([0-9]+\)//"; echo "${PIPESTATUS[0]}"'
}

@test "a compiler" {
    assert_unharmed 'status 0' 'g++ -O1 -S -o - -x c++ - <<<"#include <utility>
        auto pair(int a) { return std::make_pair(a, a * 3); }"'
}

@test "python, with threads, a child and a signal" {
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

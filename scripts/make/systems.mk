# Other kernels and C libraries than this machine's. docs/install.md says what runs where.

# The end-to-end tests that record.
RECORDING_TESTS = stacks locks-exact record_launch runtime mappings record_attach regions \
	symbols_names locks-trace locks-kernel stacks_kernel record_kernel threads wait-evidence \
	record_output small_rings segments clocks
export RECORDING_TESTS

ARM64_USERLAND = busybox-static base-files bash dash coreutils diffutils findutils grep sed gawk \
	tar gzip util-linux bsdutils mount procps libc-bin ncurses-bin bats gojq jq lz4 python3 binutils \
	libcap2-bin time faketime libstdc++6 libgomp1 libasan8 bpftool xz-utils make libcmocka-dev \
	libprotobuf-c-dev libc6-dbg libgoogle-perftools-dev $(ARM64_LIBRARIES)

SERVICE_USERLAND = kernel busybox-static systemd base-files bash dash coreutils diffutils findutils \
	grep sed gawk tar dpkg util-linux mount procps libc-bin ncurses-bin bats gojq

.PHONY: test-systems test-systems-all test-installed-systems test-arm64-booted test-service
test-systems: ## record under the kernels and C libraries of Debian 11 and 13, and glibc 2.17
	@scripts/packages install build run test static arm64
	@$(MAKE) all guest-programs
	@scripts/run-tests $(BUILD) $(wildcard tests/systems/*.bats)

test-systems-all: ## the same and the three below, which need root and are slow
	@$(MAKE) test-systems
	@$(MAKE) test-installed-systems
	@$(MAKE) test-arm64-booted
	@$(MAKE) test-service

test-installed-systems: ## install Debian 11 and 13, build and test in them, and boot them
	@scripts/packages install test systems
	@mkdir -p $(BUILD)
	@BATS_TEST_TIMEOUT=7200 scripts/run-tests $(BUILD) $(wildcard tests/systems/installed/*.bats)

# On the slower machine, krecord has no time to look at deep stacks, and marks them as cut.
test-arm64-booted: ## run the end-to-end tests that record in an emulated aarch64 machine
	@scripts/packages install build test arm64 systems
	@set -e; root=$$(scripts/debian-root --whole userland $(ARM64_USERLAND)); \
	libraries=$$root/usr/lib/aarch64-linux-gnu; \
	$(MAKE) BUILD=$(BUILD)/aarch64 CC=$(ARM64_CC) CURSES=no CPPFLAGS="-idirafter $$root/usr/include" \
		LDFLAGS="-L$$libraries -Wl,--sysroot=$$root,-rpath-link,$$libraries" test-programs; \
	kernel=$$(scripts/debian-root --release trixie --whole trixie-kernel kernel busybox-static); \
	tests/systems/booted/boot $$root $$kernel $(BUILD)/aarch64 \
		scripts/run-tests /opt $(patsubst %,tests/e2e/%.bats,$(filter-out stacks,$(RECORDING_TESTS))); \
	tests/systems/booted/boot --speed 1000 $$root $$kernel $(BUILD)/aarch64 \
		scripts/run-tests /opt tests/e2e/stacks.bats

# The guest has this machine's release, and of libraries only those that the package asks for.
test-service: ## run the package's systemd unit under systemd, in an emulated machine
	@scripts/packages install build test deb arm64 systems
	@$(MAKE) all
	@set -e; stage=$(BUILD)/service; rm -rf $$stage; mkdir $$stage; \
	mv $$(VERSION=$(VERSION) scripts/build-deb $(BUILD)) $$stage/kprof.deb; \
	$(CC) -O2 -g -pthread -D_GNU_SOURCE -I. -o $$stage/service tests/workloads/service.c; \
	root=$$(scripts/debian-root --arch $$(dpkg --print-architecture) --whole service $(SERVICE_USERLAND) \
		$$(dpkg-deb --field $$stage/kprof.deb Depends | sed -E 's/\([^)]*\)|\|[^,]*|,//g')); \
	tests/systems/booted/boot --speed 1000 --init /lib/systemd/systemd $$root $$root $$stage \
		bats --tap tests/systems/service/unit.bats

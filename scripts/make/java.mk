# Tests against real JVMs. Each file runs once for each JDK, as tests/java/jdk.bash describes.

# `system` is the one on the PATH. A number is that version of conda-forge's, and needs micromamba.
JDKS ?= system

.PHONY: test-java test-java-all
test-java: ## test with the system's JDK, installing it if it is missing
	@scripts/packages install build run test java
	@$(MAKE) all $(BUILD)/tests/tools/java_steps
	@status=0; for jdk in $(JDKS); do \
		echo "JDK: $$jdk"; \
		KPROF_JDK=$$jdk scripts/run-tests $(BUILD) $(wildcard tests/java/*.bats) || status=1; \
	done; exit $$status

test-java-all: ## the same, and with JDK 8, 11, 21 and 25 from conda-forge
	@$(MAKE) test-java JDKS='system 8 11 21 25'

.PHONY: test-java-arm64
test-java-arm64: ## Debian's JVM in an emulated aarch64 machine
	@scripts/packages install build run test java static arm64
	@$(MAKE) all guest-programs
	@BATS_TEST_TIMEOUT=1000 scripts/run-tests $(BUILD) tests/java/arm64/guest.bats

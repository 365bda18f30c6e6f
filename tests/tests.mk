# The tests and the lint. Each tests/unit/*.c is a cmocka program, and each tests/*.bats runs the commands.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*.c))
SUPPORT_OBJECTS := $(call objects,tests/support/*.c)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: check test unit-tests portable sanitized corpus bench demo lint format

# cmocka 2 has new names for what cmocka 1 also has.
$(BUILD)/obj/tests/%.o: PROJECT_FLAGS += -Wno-error=deprecated-declarations

$(UNIT_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(SUPPORT_OBJECTS) \
		$(REPORT_OBJECTS) $(ARCHIVE)
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lcmocka $(TOOL_LIBS)

unit-tests: $(UNIT_TESTS)

portable:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/portable PORTABLE=1 all

sanitized:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' unit-tests

test: all portable sanitized
	@TRACERUN_BUILD=$(abspath $(BUILD)) tests/run

# One build and no heavy package. A test in these files that needs more has the tag "full".
CHECK_FILES := $(patsubst %,tests/%.bats,dump events hangs heap leaks locks report suite)
check: all unit-tests
	@TRACERUN_BUILD=$(abspath $(BUILD)) TAGS='!full' tests/run $(abspath $(BUILD))/tests $(CHECK_FILES)

# The findings on real servers, which want an idle machine.
corpus: all
	@TRACERUN_BUILD=$(abspath $(BUILD)) bats --tap --print-output-on-failure tests/corpus

bench: all
	@TRACERUN_BUILD=$(abspath $(BUILD)) python3 -B tests/bench/run.py $(TOPICS)

$(BUILD)/demo/%: docs/examples/%.c
	$(call say,CC)
	$(Q)$(CC) -O2 -g -pthread $< -o $@

demo: all $(BUILD)/demo/cache
	$(BUILD)/bin/tracerun --force --leak-check -o $(BUILD)/demo/cache.trace $(BUILD)/demo/cache
	$(BUILD)/bin/tracereport $(BUILD)/demo/cache.trace

tracked = $(shell find cli core docs format packaging preload tests -type f \( $(1) \) 2>/dev/null | sort)
C_SOURCES = $(call tracked,-name '*.c' -o -name '*.cpp')
SHELL_SCRIPTS = .ci/run cli/completion/bash $(call tracked,-name '*.bats' -o -name '*.bash' -o -perm -100 ! -name '*.py')
TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%.ok,$(C_SOURCES))

format:
	@clang-format -i $(C_SOURCES) $(call tracked,-name '*.h')

lint: $(TIDY_STAMPS)
	@clang-format --dry-run -Werror $(C_SOURCES) $(call tracked,-name '*.h')
	@awk -f tests/rooms.awk $(filter-out tests/% docs/%,$(C_SOURCES) $(call tracked,-name '*.h'))
	@shellcheck -x $(SHELL_SCRIPTS)
	@flake8 --max-line-length 120 $(call tracked,-name '*.py')
	@rustfmt --check --edition 2021 --config max_width=120,use_small_heuristics=Max $(call tracked,-name '*.rs')
	@for source in $(call tracked,-name '*.rs'); do \
		MAKEFLAGS= clippy-driver --edition 2021 -Dwarnings --emit=metadata --out-dir $(BUILD)/tidy $$source || exit; done
	@javac -Xlint:all -Werror -d $(BUILD)/tidy $(call tracked,-name '*.java')
	@mandoc -Tlint -Wwarning man/*.[1-9]

# A file that needs more flags sets TIDY_FLAGS on its stamp.
$(BUILD)/tidy/core/record/portable/%.ok: TIDY_FLAGS += -DTRACERUN_PORTABLE
$(BUILD)/tidy/core/record/aarch64/%.ok: TIDY_FLAGS += --target=aarch64-linux-gnu -isystem /usr/aarch64-linux-gnu/include
$(BUILD)/tidy/%.ok: % .clang-tidy
	$(call say,TIDY)
	$(Q)clang-tidy --quiet $< -- $(if $(filter %.cpp,$<),-std=c++17 -fsized-deallocation \
		$(filter-out -std=%,$(PROJECT_FLAGS)),$(PROJECT_FLAGS)) -fexceptions $(TIDY_FLAGS) 2>/dev/null
	@touch $@

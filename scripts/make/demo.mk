# A first look at the tools, on docs/examples/wordcount.c.

.PHONY: demo
demo: ## install what is missing, build, record an example, report it and draw it
	@scripts/packages install build run
	@$(MAKE) all $(BUILD)/demo/wordcount
	@scripts/demo $(BUILD)

$(BUILD)/demo/wordcount: docs/examples/wordcount.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) -O2 -g -fomit-frame-pointer -o $@ $<

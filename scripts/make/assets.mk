# An object that embeds files (common/base/embed.h) is rebuilt when they change.
EMBEDDERS := $(shell grep -rl '^EMBED_TEXT' report --include='*.c')
embedded_by = $(shell sed -n 's/^EMBED_TEXT.*"\(.*\)".*/\1/p' $(1))
$(foreach source,$(EMBEDDERS),$(eval $(call objects_of,$(source)): $(call embedded_by,$(source))))

# Formatters and linters. `make tidy/ir/op.c` runs clang-tidy on one file.
CLANG_FORMAT ?= clang-format-22
CLANG_TIDY   ?= clang-tidy-22

C_FILES      := $(call files,$(FOLDERS) include,*.[ch])
TIDY_TARGETS := $(patsubst %,tidy/%,$(filter %.c,$(C_FILES)))
LINTERS      := lint-format lint-tidy lint-ruff lint-mypy

format: ## rewrite the C and Python sources in the project's style
	@$(CLANG_FORMAT) -i $(C_FILES)
	@ruff format --quiet

lint: $(LINTERS) ## clang-format, clang-tidy, ruff and mypy

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES)

lint-tidy: $(TIDY_TARGETS)

$(TIDY_TARGETS): tidy/%:
	@$(CLANG_TIDY) --quiet $* -- $(LANGUAGE)

lint-ruff:
	@ruff check --quiet
	@ruff format --check --quiet

lint-mypy:
	@mypy $(call files,$(filter-out tests,$(FOLDERS)),*.py)

.PHONY: format lint $(LINTERS) $(TIDY_TARGETS)

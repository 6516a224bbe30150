/* runtime/options.c: options by name, from one table. */
#include "runtime/options.h"

#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>

static const weft_options defaults = {
    .code.level = 3, .specialize = SPECIALIZE_CLASSES, .max_kernels = 64, .cache_kib = 256 << 10};

/* An option with neither choices nor a range is text. */
typedef struct {
    const char *name;
    size_t field;
    const char *choices; /* in the order of their enumeration */
    int least, most;
} Option;

#define FIELD(name) .field = offsetof(weft_options, name)
static const Option table[] = {
    {"O", FIELD(code.level), .most = 3},
    {"fp", FIELD(code.fp), .choices = "reorder|strict|fast"},
    {"device", FIELD(code.device), .choices = "cpu|cuda|vulkan"},
    {"unchecked", FIELD(code.unchecked), .most = 1},
    {"tiny-tiles", FIELD(code.tiny_tiles), .most = 1},
    {"threads", FIELD(code.threads), .least = 1, .most = 1024},
    {"cpu", FIELD(cpu)},
    {"arch", FIELD(arch)},
    {"grid", FIELD(grid)},
    {"group", FIELD(group)},
    {"passes", FIELD(passes)},
    {"specialize", FIELD(specialize), .choices = "none|classes|shapes|values"},
    {"max-kernels", FIELD(max_kernels), .least = 1, .most = 1 << 16},
    {"cache", FIELD(cache), .most = 1},
    {"cache-size", FIELD(cache_kib), .least = 1, .most = 1 << 30},
    {"print-after-all", FIELD(print_after_all), .most = 1},
    {"time-passes", FIELD(time_passes), .most = 1},
    {"verify-each", FIELD(verify_each), .most = 1},
};

static const char *copy_text(Context *ctx, const char *text) {
    return text ? intern(ctx, text, strlen(text)) : NULL;
}

weft_options *weft_options_create(void) {
    Context *ctx = context_create();
    if (!ctx)
        return NULL;
    weft_options *options = NEW(ctx, weft_options);
    *options = options_copy(ctx, NULL);
    return options;
}

void weft_options_free(weft_options *options) {
    if (options)
        context_destroy(options->ctx);
}

static weft_status set_choice(const Option *option, const char *value, int *field,
                              weft_error **error) {
    const char *choice = option->choices;
    for (int index = 0; *choice; index++) {
        size_t length = strcspn(choice, "|");
        if (strlen(value) == length && !strncmp(choice, value, length)) {
            *field = index;
            return WEFT_OK;
        }
        choice += length + (choice[length] == '|');
    }
    return fail(error, WEFT_BAD_OPTION, "the option '%s' takes %s, not '%s'", option->name,
                option->choices, value);
}

static weft_status set_number(const Option *option, const char *value, int *field,
                              weft_error **error) {
    char *end;
    long number = strtol(value, &end, 10);
    if (end == value || *end || number < option->least || number > option->most)
        return fail(error, WEFT_BAD_OPTION,
                    "the option '%s' takes a number from %d to %d, not '%s'", option->name,
                    option->least, option->most, value);
    *field = (int)number;
    return WEFT_OK;
}

static void add_libraries(weft_options *options, const char *paths) {
    while (*paths) {
        size_t length = strcspn(paths, ",");
        if (length)
            LIST_PUSH(options->ctx, options->libraries, intern(options->ctx, paths, length));
        paths += length + (paths[length] == ',');
    }
}

weft_status weft_options_set(weft_options *options, const char *name, const char *value,
                             weft_error **error) {
    if (!options)
        return fail_out_of_memory(error);
    if (!strcmp(name, "shared-libs")) {
        add_libraries(options, value);
        return WEFT_OK;
    }
    for (const Option *option = table; option < table + COUNT_OF(table); option++) {
        if (strcmp(option->name, name) != 0)
            continue;
        void *field = (char *)options + option->field;
        if (option->choices)
            return set_choice(option, value, field, error);
        if (option->most)
            return set_number(option, value, field, error);
        *(const char **)field = copy_text(options->ctx, value);
        return WEFT_OK;
    }
    return fail(error, WEFT_BAD_OPTION, "there is no option '%s'", name);
}

/* A later definition replaces an earlier one. */
static void define(weft_options *options, const char *name, const char *value) {
    AliasOverride definition = {copy_text(options->ctx, name), copy_text(options->ctx, value),
                                false};
    for (int i = 0; i < options->definitions.count; i++)
        if (options->definitions.at[i].name == definition.name) {
            options->definitions.at[i] = definition;
            return;
        }
    LIST_PUSH(options->ctx, options->definitions, definition);
}

weft_status weft_options_define(weft_options *options, const char *name, const char *value,
                                weft_error **error) {
    if (!options)
        return fail_out_of_memory(error);
    name += *name && strchr("!#%", *name);
    if (!*name || !*value)
        return fail(error, WEFT_BAD_OPTION, "a template value needs a name and a value");
    define(options, name, value);
    return WEFT_OK;
}

weft_status weft_options_register(weft_options *options, const char *name, weft_address function,
                                  weft_error **error) {
    if (!options)
        return fail_out_of_memory(error);
    if (!function)
        return fail(error, WEFT_BAD_OPTION, "the host function '%s' is NULL", name);
    LIST_PUSH(options->ctx, options->functions,
              (HostFunction){copy_text(options->ctx, name), function});
    return WEFT_OK;
}

weft_options options_copy(Context *ctx, const weft_options *options) {
    options = options ? options : &defaults;
    weft_options copy = *options;
    copy.ctx = ctx;
    copy.cpu = copy_text(ctx, options->cpu);
    copy.arch = copy_text(ctx, options->arch);
    copy.grid = copy_text(ctx, options->grid);
    copy.group = copy_text(ctx, options->group);
    copy.passes = copy_text(ctx, options->passes);
    copy.definitions = defaults.definitions;
    copy.libraries = defaults.libraries;
    copy.functions = defaults.functions;
    for (int i = 0; i < options->definitions.count; i++)
        define(&copy, options->definitions.at[i].name, options->definitions.at[i].value);
    for (int i = 0; i < options->libraries.count; i++)
        add_libraries(&copy, options->libraries.at[i]);
    for (int i = 0; i < options->functions.count; i++)
        weft_options_register(&copy, options->functions.at[i].name,
                              options->functions.at[i].address, NULL);
    return copy;
}

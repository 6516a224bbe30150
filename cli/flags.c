/* cli/flags.c: the command line. As in mlir-runner, a long option takes one dash or two. */
#include "cli/cli.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: weft COMMAND FILE [OPTION...] [ARG...]\n"
    "Compiles MLIR loop nests to fast code. FILE may be - for standard input.\n"
    "\n"
    "Commands:\n"
    "  run       compile and call a function: main, else the only public one\n"
    "  compile   write -o OUT, by its ending: .ll .s .o .so .h .ptx .spv .json\n"
    "  opt       print the IR after the passes\n"
    "  check     parse and verify\n"
    "  explain   say what was done to each nest, or what prevented it\n"
    "  bench     time a call, beside the machine's peak and -O0\n"
    "\n"
    "An ARG is a number, a .npy file, or a shape and a fill: 56x64xf32=0, 8x8xi32=random.\n"
    "\n"
    "Options:\n"
    "  -e NAME               the function\n"
    "  -o PATH               the output; for run, a folder for arg2.npy, result0.npy, ...\n"
    "  -D NAME=VALUE         replace the alias !NAME or #NAME, or bind the scalar argN\n"
    "  -O0                   run the loops as written (-O1 to -O3 all optimise)\n"
    "  --fp=MODE             strict, reorder (the default) or fast\n"
    "  --threads N           else WEFT_NUM_THREADS, else the CPUs this process may use\n"
    "  --cpu NAME            compile for that CPU rather than this one\n"
    "  --device=KIND         cpu (the default), cuda or vulkan\n"
    "  --arch NAME           the GPU's architecture, such as sm_90\n"
    "  --grid X,Y,Z          for a Metal kernel (.ll, .air, .metallib): the threads to run\n"
    "  --group X,Y,Z         and those in each threadgroup\n"
    "  --specialize=LEVEL    what to compile in of the ARGs: none, classes, shapes (the\n"
    "                        default), or values (integer scalars too)\n"
    "  --shared-libs A,B     libraries that define external functions\n"
    "  --entry-point-result=TYPE   as in mlir-runner: void, i32, i64, f32 or f64\n"
    "  --unchecked           no bounds checks\n"
    "  --no-cache            neither read nor write the cache in $XDG_CACHE_HOME/weft\n"
    "  --cache-size KIB      the most that the cache may hold (262144)\n"
    "  --help, --version\n"
    "\n"
    "For bench:\n"
    "  --json                print one JSON object\n"
    "  --seconds S           how long to keep timing (0.5)\n"
    "  --no-baseline         skip the comparison with -O0\n"
    "  --no-peak             skip measuring the machine's peak\n"
    "\n"
    "For working on weft:\n"
    "  --passes=A,B          run these passes instead of the default pipeline\n"
    "  --print-after-all     print the IR after each pass that changed it\n"
    "  --time-passes         print each pass's time\n"
    "  --verify-each         verify the IR after each pass\n"
    "  --tiny-tiles          plan for tiny caches, so that small inputs reach every edge\n"
    "\n"
    "Exit status: 0; 1 for an error in the input or at run time; 2 for wrong usage.\n";

enum {
    WORD = 1,      /* what getopt calls anything but an option */
    SETTING = 256, /* goes to weft_options_set() under its own name */
    LEVEL,
    CPU,
    DEVICE,
    RESULT_TYPE,
    NO_CACHE,
    JSON,
    SECONDS,
    NO_BASELINE,
    NO_PEAK,
    VERSION,
};

static const struct option long_options[] = {
    {"e", required_argument, NULL, 'e'},
    {"o", required_argument, NULL, 'o'},
    {"O0", no_argument, NULL, LEVEL},
    {"O1", no_argument, NULL, LEVEL},
    {"O2", no_argument, NULL, LEVEL},
    {"O3", no_argument, NULL, LEVEL},
    {"fp", required_argument, NULL, SETTING},
    {"threads", required_argument, NULL, SETTING},
    {"cpu", required_argument, NULL, CPU},
    {"device", required_argument, NULL, DEVICE},
    {"arch", required_argument, NULL, SETTING},
    {"grid", required_argument, NULL, SETTING},
    {"group", required_argument, NULL, SETTING},
    {"specialize", required_argument, NULL, SETTING},
    {"shared-libs", required_argument, NULL, SETTING},
    {"entry-point-result", required_argument, NULL, RESULT_TYPE},
    {"unchecked", no_argument, NULL, SETTING},
    {"no-cache", no_argument, NULL, NO_CACHE},
    {"cache-size", required_argument, NULL, SETTING},
    {"json", no_argument, NULL, JSON},
    {"seconds", required_argument, NULL, SECONDS},
    {"no-baseline", no_argument, NULL, NO_BASELINE},
    {"no-peak", no_argument, NULL, NO_PEAK},
    {"passes", required_argument, NULL, SETTING},
    {"print-after-all", no_argument, NULL, SETTING},
    {"time-passes", no_argument, NULL, SETTING},
    {"verify-each", no_argument, NULL, SETTING},
    {"tiny-tiles", no_argument, NULL, SETTING},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {0},
};

int set_option(weft_options *options, const char *name, const char *value) {
    weft_error *error = NULL;
    return exit_status_of(weft_options_set(options, name, value, &error), &error);
}

static int define(weft_options *options, char *definition) {
    char *equals = strchr(definition, '=');
    if (!equals)
        return complain(EXIT_USAGE, "-D takes NAME=VALUE, not '%s'", definition);
    *equals = '\0';
    weft_error *error = NULL;
    int failure =
        exit_status_of(weft_options_define(options, definition, equals + 1, &error), &error);
    *equals = '=';
    return failure;
}

static int add_word(Request *request, char *word) {
    if (!request->command)
        request->command = word;
    else if (!request->file)
        request->file = word;
    else
        request->words[request->word_count++] = word;
    return 0;
}

static int set_seconds(Request *request, const char *text) {
    char *end;
    request->seconds = strtod(text, &end);
    bool is_valid = end > text && !*end && request->seconds >= 0 && request->seconds <= 3600;
    return is_valid ? 0 : complain(EXIT_USAGE, "--seconds takes a number from 0 to 3600");
}

static int set_result_type(Request *request, const char *type) {
    static const char *const types[] = {"void", "i32", "i64", "f32", "f64"};
    request->result_type = type;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (!strcmp(types[i], type))
            return 0;
    return complain(EXIT_USAGE, "--entry-point-result takes void, i32, i64, f32 or f64");
}

/* `name` is set for a long option. */
static int apply(Request *request, int code, const char *name, char *value, const char *spelling) {
    switch (code) {
    case WORD:
        return add_word(request, value);
    case 'e':
        request->entry = value + (*value == '=');
        return 0;
    case 'o':
        request->output = value + (*value == '=');
        return 0;
    case 'D':
        return define(request->options, value);
    case LEVEL:
        request->is_unoptimized = name[1] == '0';
        return set_option(request->options, "O", name + 1);
    case CPU:
    case DEVICE:
        *(code == CPU ? &request->cpu : &request->device) = value;
        return set_option(request->options, name, value);
    case SETTING:
        return set_option(request->options, name, value ? value : "1");
    case NO_CACHE:
        return set_option(request->options, "cache", "0");
    case RESULT_TYPE:
        return set_result_type(request, value);
    case SECONDS:
        return set_seconds(request, value);
    case JSON:
    case NO_BASELINE:
    case NO_PEAK:
        *(code == JSON      ? &request->json
          : code == NO_PEAK ? &request->no_peak
                            : &request->no_baseline) = true;
        return 0;
    case 'h':
        fputs(help, stdout);
        exit(flush_output());
    case VERSION:
        printf("weft %s\n", weft_version());
        exit(flush_output());
    case ':':
        return complain(EXIT_USAGE, "the option '%s' needs a value", spelling);
    default:
        return complain(EXIT_USAGE, "there is no option '%s'", spelling);
    }
}

/* getopt would take a negative number for an option, and an abbreviation for any that it begins. */
static bool is_number(const char *word) {
    weft_value scalar;
    return weft_parse_scalar(word, &scalar, NULL) == WEFT_OK;
}

static bool is_abbreviated(const char *word, const char *name) {
    word += strspn(word, "-");
    return strcspn(word, "=") != strlen(name);
}

int read_command_line(int argc, char **argv, Request *request) {
    request->seconds = 0.5;
    int failure = set_option(request->options, "cache", "1");
    if (!failure)
        failure = set_option(request->options, "specialize", "shapes");
    while (!failure && optind < argc) {
        char *word = argv[optind];
        if (optind > 1 && is_number(word)) {
            add_word(request, argv[optind++]);
            continue;
        }
        int index = -1, code = getopt_long_only(argc, argv, "-:e:o:D:h", long_options, &index);
        if (code == -1)
            break;
        const char *name = index < 0 ? "" : long_options[index].name;
        failure =
            apply(request, *name && is_abbreviated(word, name) ? '?' : code, name, optarg, word);
    }
    while (!failure && optind < argc) /* after -- */
        add_word(request, argv[optind++]);
    if (!failure && !request->command) {
        fputs(help, stderr);
        return EXIT_USAGE;
    }
    return failure;
}

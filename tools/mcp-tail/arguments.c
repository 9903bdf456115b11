#include "arguments.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memory.h"

static const char HELP[] =
    "Usage: mcp-tail [OPTION]... URL\n"
    "       mcp-tail [OPTION]... -- COMMAND [ARGUMENT]...\n"
    "       mcp-tail [OPTION]... --config FILE [NAME]\n"
    "Follow an MCP server: say what it pushes and what has to be polled, then print each change.\n"
    "\n"
    "What to follow (by default the three lists and every listed resource):\n"
    "  -r, --resource URI     this resource; may be repeated\n"
    "      --tools, --prompts, --resources\n"
    "                         that list\n"
    "      --poll SECONDS     how often to poll what is not pushed (default 2)\n"
    "\n"
    "Output:\n"
    "  -j, --json             one JSON object a line\n"
    "  -f, --fetch            show the contents, at the start and after each change\n"
    "  -n, --count N          exit after N changes\n"
    "  -v, --verbose          log to stderr, with the server's own stderr\n"
    "  -h, --help, --version\n"
    "\n"
    "The server:\n"
    "  -c, --config FILE      a config file of Claude, Cursor, VS Code, Codex or the like\n"
    "  -l, --list             print the names of that file's servers; with -v, their URLs or commands\n"
    "      --workspace DIR    that file's ${workspaceFolder}\n"
    "      --input NAME=VALUE\n"
    "                         that file's ${input:NAME}\n"
    "  -H, --header 'NAME: VALUE'\n"
    "  -e, --env NAME=VALUE   a variable for the command\n"
    "      --inherit-env      give the command the whole environment\n"
    "      --ca-file FILE     trust these certificates too\n"
    "      --cert FILE, --key FILE\n"
    "                         a client certificate\n"
    "      --proxy URL        instead of the environment's; '' for none\n"
    "      --revision DATE    speak this revision of the protocol\n"
    "      --timeout SECONDS  how long to wait for the server at the start (default 60)\n"
    "\n"
    "Signing in (at a terminal it shows a URL when the server asks, and keeps the grant):\n"
    "      --device           with a code, for a machine that has no browser\n"
    "      --client-id ID     as a client that was registered beforehand\n"
    "      --sign-out         revoke and delete the grant, and exit\n"
    "\n"
    "Exit status: 0 after Ctrl-C, a closed pipe or --count; 2 a mistake in the arguments or the\n"
    "config file; 3 the server cannot be reached; 4 it wants credentials; 5 it does not speak a\n"
    "supported MCP; 1 any other failure.\n";

enum {
  OPERAND = 1,
  TOOLS = 256,
  PROMPTS,
  RESOURCES,
  POLL,
  VERSION,
  WORKSPACE,
  INPUT,
  INHERIT_ENV,
  CA_FILE,
  CERT,
  KEY,
  PROXY,
  REVISION,
  TIMEOUT,
  DEVICE,
  CLIENT_ID,
  SIGN_OUT,
};

/* The leading '-' hands over operands in order, so that only what follows "--" is left at the end. */
static const char SHORT_OPTIONS[] = "-r:jfn:vhc:lH:e:";
static const struct option LONG_OPTIONS[] = {
    {"resource", required_argument, NULL, 'r'},
    {"tools", no_argument, NULL, TOOLS},
    {"prompts", no_argument, NULL, PROMPTS},
    {"resources", no_argument, NULL, RESOURCES},
    {"poll", required_argument, NULL, POLL},
    {"json", no_argument, NULL, 'j'},
    {"fetch", no_argument, NULL, 'f'},
    {"count", required_argument, NULL, 'n'},
    {"verbose", no_argument, NULL, 'v'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {"config", required_argument, NULL, 'c'},
    {"list", no_argument, NULL, 'l'},
    {"workspace", required_argument, NULL, WORKSPACE},
    {"input", required_argument, NULL, INPUT},
    {"header", required_argument, NULL, 'H'},
    {"env", required_argument, NULL, 'e'},
    {"inherit-env", no_argument, NULL, INHERIT_ENV},
    {"ca-file", required_argument, NULL, CA_FILE},
    {"cert", required_argument, NULL, CERT},
    {"key", required_argument, NULL, KEY},
    {"proxy", required_argument, NULL, PROXY},
    {"revision", required_argument, NULL, REVISION},
    {"timeout", required_argument, NULL, TIMEOUT},
    {"device", no_argument, NULL, DEVICE},
    {"client-id", required_argument, NULL, CLIENT_ID},
    {"sign-out", no_argument, NULL, SIGN_OUT},
    {NULL, 0, NULL, 0},
};

/* `mistake` is NULL if getopt has printed it. */
static void refuse(const char *mistake) {
  if (mistake) fprintf(stderr, "mcp-tail: %s\n", mistake);
  fputs("Try 'mcp-tail --help'.\n", stderr);
  exit(EXIT_USAGE);
}

static int32_t milliseconds(const char *seconds) {
  char *end;
  double ms = strtod(seconds, &end) * 1000;
  if (*end || !(ms >= 1 && ms <= INT32_MAX)) refuse("--poll and --timeout take a positive number of seconds, like 0.5");
  return (int32_t)ms;
}

static long count(const char *text) {
  char *end;
  long number = strtol(text, &end, 10);
  if (*end || number < 1) refuse("--count takes a whole number from 1 up");
  return number;
}

/* Cuts `pair` at its first `separator`, and returns the rest. */
static char *split(char *pair, char separator, const char *mistake) {
  char *cut = strchr(pair, separator);
  if (!cut || cut == pair) refuse(mistake);
  *cut = '\0';
  return cut + 1;
}

static mcp_header header(char *pair) {
  const char *value = split(pair, ':', "--header takes 'NAME: VALUE'");
  return (mcp_header){pair, value + strspn(value, " \t")};
}

static mcp_env_var variable(char *pair, const char *mistake) { return (mcp_env_var){pair, split(pair, '=', mistake)}; }

static void check_server(const arguments *given) {
  if (given->command && (given->target || given->config)) refuse("give a URL, a command or a config file, not two");
  if (!given->command && !given->target && !given->config) refuse("give a URL, a command after --, or --config FILE");
  if (given->list && (!given->config || given->target)) refuse("--list takes --config FILE and no name");
  if (!given->config && (given->client.workspace_folder || given->client.config_input_count)) {
    refuse("--workspace and --input take --config FILE");
  }
}

void parse_arguments(int argc, char **argv, arguments *out) {
  const char **uris = allocate((size_t)argc, sizeof *uris);
  mcp_header *headers = allocate((size_t)argc, sizeof *headers);
  mcp_env_var *env = allocate((size_t)argc, sizeof *env);
  mcp_env_var *inputs = allocate((size_t)argc, sizeof *inputs);
  *out = (arguments){
      .chosen = {.uris = uris},
      .client = {.size = sizeof out->client,
                 .name = "mcp-tail",
                 .version = mcp_version(),
                 .headers = headers,
                 .env = env,
                 .config_inputs = inputs,
                 .oauth = &out->oauth},
      .oauth = {.size = sizeof out->oauth},
      .watch = {.size = sizeof out->watch},
  };

  for (int option; (option = getopt_long(argc, argv, SHORT_OPTIONS, LONG_OPTIONS, NULL)) != -1;) {
    switch (option) {
    case OPERAND:
      if (out->target) refuse("there is more than one URL or name; a command goes after --");
      out->target = optarg;
      break;
    case 'r': uris[out->chosen.uri_count++] = optarg; break;
    case TOOLS: out->chosen.tools_list_changed = true; break;
    case PROMPTS: out->chosen.prompts_list_changed = true; break;
    case RESOURCES: out->chosen.resources_list_changed = true; break;
    case POLL: out->watch.poll_interval_ms = milliseconds(optarg); break;
    case 'j': out->json = true; break;
    case 'f': out->watch.fetch = true; break;
    case 'n': out->count = count(optarg); break;
    case 'v': out->verbose = true; break;
    case 'c': out->config = optarg; break;
    case 'l': out->list = true; break;
    case WORKSPACE: out->client.workspace_folder = optarg; break;
    case INPUT: inputs[out->client.config_input_count++] = variable(optarg, "--input takes NAME=VALUE"); break;
    case 'H': headers[out->client.header_count++] = header(optarg); break;
    case 'e': env[out->client.env_count++] = variable(optarg, "--env takes NAME=VALUE"); break;
    case INHERIT_ENV: out->client.inherit_env = true; break;
    case CA_FILE: out->client.ca_file = optarg; break;
    case CERT: out->client.cert_file = optarg; break;
    case KEY: out->client.key_file = optarg; break;
    case PROXY: out->client.proxy = optarg; break;
    case REVISION: out->client.revision = optarg; break;
    case TIMEOUT: out->timeout_ms = milliseconds(optarg); break;
    case DEVICE: out->oauth.grant = MCP_GRANT_DEVICE; break;
    case CLIENT_ID: out->oauth.client_id = optarg; break;
    case SIGN_OUT: out->sign_out = true; break;
    case 'h': fputs(HELP, stdout); exit(EXIT_SUCCESS);
    case VERSION: printf("mcp-tail %s\n", mcp_version()); exit(EXIT_SUCCESS);
    default: refuse(NULL);
    }
  }
  if (optind < argc) out->command = (const char *const *)argv + optind;
  check_server(out);
}

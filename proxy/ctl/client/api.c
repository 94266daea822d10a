#include "proxy/ctl/client/api.h"

#include <curl/curl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/config/secret_file.h"
#include "proxy/config/text_file.h"
#include "proxy/ctl/field.h"

enum { MAX_ANSWER_SIZE = 256 * MIB };
enum { CONNECT_SECONDS = 5, CALL_SECONDS = 60, HEALTH_SECONDS = 10 };
enum { HTTP_OK = 200, HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403, HTTP_CONFLICT = 409 };

/* A flag wins. After it, settings that are named win over the environment. */
static const char *given(const struct invocation *run, enum flag flag, const char *variable)
{
    const char *value =
        run->flags[flag] || run->flags[FLAG_CONFIG] ? run->flags[flag] : getenv(variable);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static void use_listener(struct api *api, const struct settings *settings)
{
    struct address address = settings->http_listen;
    if (strcmp(address.host, "0.0.0.0") == 0 || strcmp(address.host, "::") == 0) {
        snprintf(address.host, sizeof(address.host), "%s",
                 address.host[0] == ':' ? "::1" : "127.0.0.1");
    }
    api->own_certificate = settings->http_certificate != NULL;
    api->url = arena_format(&api->run->arena, "%s://%s", api->own_certificate ? "https" : "http",
                            address_format(&address).text);
}

bool api_open(struct api *api, struct invocation *run)
{
    *api = (struct api){
        .run = run,
        .url = given(run, FLAG_URL, "AMRMPROXY_URL"),
        .token_file = given(run, FLAG_TOKEN_FILE, "AMRMPROXY_TOKEN_FILE"),
        .cacert = run->flags[FLAG_CACERT],
    };
    if (api->url == NULL || api->token_file == NULL) {
        const struct settings *settings = invocation_settings(run);
        if (settings == NULL) {
            return error_append(&run->error,
                                "; name the settings with -c, or give --url and --token-file");
        }
        if (api->url == NULL) {
            use_listener(api, settings);
        }
        if (api->token_file == NULL) {
            bool reader = access(settings->admin_token_file, R_OK) != 0 &&
                          access(settings->read_token_file, R_OK) == 0;
            api->token_file = reader ? settings->read_token_file : settings->admin_token_file;
            api->read_token_file = settings->read_token_file;
        }
    }
    size_t size = strlen(api->url);
    while (size > 0 && api->url[size - 1] == '/') {
        size--;
    }
    api->url = arena_format(&run->arena, "%s%.*s", strstr(api->url, "://") ? "" : "http://",
                            (int)size, api->url);
    return true;
}

static size_t collect(const char *data, size_t size, size_t count, void *stream)
{
    return ftell(stream) < MAX_ANSWER_SIZE ? fwrite(data, size, count, stream) : 0;
}

static void set_trust(const struct api *api, CURL *curl)
{
    const char *authority =
        api->own_certificate ? api->run->settings->http_certificate : api->cacert;
    if (authority != NULL) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, authority);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, api->own_certificate ? 0L : 2L);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
}

struct request {
    const char *method;
    const char *path;
    const char *token;
    const json_t *body;
};

/* For the author of a change with the admin token. It is the person behind sudo, if there is one.
 */
static const char *login_name(void)
{
    const struct passwd *account = getpwuid(getuid());
    const char *name = getenv("SUDO_USER") ?: (account != NULL ? account->pw_name : "");
    return text_file_is_visible(name) ? name : "";
}

static bool exchange(struct api *api, const struct request *request, FILE *answer)
{
    struct invocation *run = api->run;
    char cause[CURL_ERROR_SIZE] = "";
    char *body = request->body ? json_dumps(request->body, JSON_COMPACT) : NULL;
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    if (request->token != NULL) {
        headers = curl_slist_append(
            headers, arena_format(&run->arena, "Authorization: Bearer %s", request->token));
    }
    if (strcmp(request->method, "GET") != 0) {
        headers = curl_slist_append(headers,
                                    arena_format(&run->arena, "Amrmproxy-Login: %s", login_name()));
    }
    CURL *curl = curl_easy_init();
    set_trust(api, curl);
    curl_easy_setopt(curl, CURLOPT_URL, arena_format(&run->arena, "%s%s", api->url, request->path));
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    if (body != NULL) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    }
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)(request->token ? CALL_SECONDS : HEALTH_SECONDS));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause);
    CURLcode code = curl_easy_perform(curl);
    api->timed_out = code == CURLE_OPERATION_TIMEDOUT;
    if (code == CURLE_OK) {
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &api->status);
    } else {
        run->failure = EXIT_UNREACHABLE;
        error_set(&run->error, "cannot reach the daemon at %s: %s%s", api->url,
                  cause[0] != '\0' ? cause : curl_easy_strerror(code),
                  code == CURLE_PEER_FAILED_VERIFICATION ? "; --cacert names its authority" : "");
    }
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    free(body);
    return code == CURLE_OK;
}

static bool check_answer(const struct api *api, const json_t *answer)
{
    struct invocation *run = api->run;
    const char *message = field_string(answer, "error");
    if (api->status == HTTP_UNAUTHORIZED) {
        return error_set(&run->error, "the daemon at %s refuses the token in %s", api->url,
                         api->token_file);
    }
    if (api->status == HTTP_FORBIDDEN) {
        return error_set(&run->error, "%s: %s", api->token_file, message);
    }
    if (api->status == HTTP_CONFLICT) {
        run->failure = EXIT_CONFLICT;
    }
    if (api->status != HTTP_OK && message[0] != '\0') {
        return error_set(&run->error, "%s", message);
    }
    return (api->status == HTTP_OK && json_is_object(answer)) ||
           error_set(&run->error, "%s answers with HTTP %ld, and not as amrmproxy does", api->url,
                     api->status);
}

json_t *api_call(struct api *api, const char *method, const char *path, const json_t *body)
{
    api->status = 0;
    const char *token = secret_file_read_token(&api->run->arena, api->token_file, &api->run->error);
    struct request request = {method, path, token, body};
    if (request.token == NULL) {
        return NULL;
    }
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    bool answered = exchange(api, &request, stream);
    fclose(stream);
    json_t *answer = invocation_keep(api->run, json_loadb(text, size, 0, NULL));
    free(text);
    return answered && check_answer(api, answer) ? answer : NULL;
}

bool api_is_up(struct api *api)
{
    FILE *nowhere = fopen("/dev/null", "we");
    bool answered = exchange(api, &(struct request){.method = "GET", .path = "/healthz"}, nowhere);
    fclose(nowhere);
    return answered;
}

json_t *api_get(struct api *api, const char *path)
{
    return api_call(api, "GET", path, NULL);
}

json_t *api_fetch(struct invocation *run, const char *path)
{
    struct api api;
    return api_open(&api, run) ? api_get(&api, path) : NULL;
}

const char *api_path(struct invocation *run, const char *before, const char *id, const char *after)
{
    char *escaped = curl_easy_escape(NULL, id, 0);
    const char *path = arena_format(&run->arena, "%s%s%s", before, escaped, after);
    curl_free(escaped);
    return path;
}

bool api_on_host(const struct api *api, const char *host, const char *scheme, const char *port,
                 struct api *out)
{
    struct arena *arena = &api->run->arena;
    CURLU *url = curl_url();
    char *own_scheme = NULL;
    char *own_port = NULL;
    bool parsed = curl_url_set(url, CURLUPART_URL, api->url, 0) == CURLUE_OK &&
                  curl_url_get(url, CURLUPART_SCHEME, &own_scheme, 0) == CURLUE_OK &&
                  curl_url_get(url, CURLUPART_PORT, &own_port, CURLU_DEFAULT_PORT) == CURLUE_OK;
    if (parsed) {
        *out = *api;
        out->own_certificate = false;
        out->token_file = api->read_token_file ? api->read_token_file : api->token_file;
        out->url = arena_format(arena, "%s://%s:%s", scheme ? scheme : own_scheme,
                                strchr(host, ':') ? arena_format(arena, "[%s]", host) : host,
                                port ? port : own_port);
    }
    curl_free(own_port);
    curl_free(own_scheme);
    curl_url_cleanup(url);
    return parsed || error_set(&api->run->error, "\"%s\" is not a URL", api->url);
}

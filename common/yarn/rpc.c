#include "common/yarn/rpc.h"

#include <string.h>

#include "common/base/alloc.h"

static const char *const method_names[METHOD_COUNT] = {
    [METHOD_REGISTER] = "registerApplicationMaster",
    [METHOD_ALLOCATE] = "allocate",
    [METHOD_FINISH] = "finishApplicationMaster",
    [METHOD_NEW_APPLICATION] = "getNewApplication",
    [METHOD_SUBMIT] = "submitApplication",
    [METHOD_REPORT] = "getApplicationReport",
    [METHOD_KILL] = "forceKillApplication",
    [METHOD_NODES] = "getClusterNodes",
    [METHOD_QUEUE_INFO] = "getQueueInfo",
    [METHOD_ATTEMPT_REPORT] = "getApplicationAttemptReport",
    [METHOD_CLUSTER_METRICS] = "getClusterMetrics",
    [METHOD_CONTAINERS] = "getContainers",
    [METHOD_MOVE] = "moveApplicationAcrossQueues",
    [METHOD_UPDATE_PRIORITY] = "updateApplicationPriority",
    [METHOD_APPLICATIONS] = "getApplications",
    [METHOD_EXPLAIN] = "explainApplication",
};

const char *method_name(enum method method)
{
    return method_names[method];
}

bool method_is_master(enum method method)
{
    return method <= METHOD_FINISH;
}

const char *method_protocol(enum method method)
{
    if (method == METHOD_EXPLAIN) {
        return PEER_PROTOCOL;
    }
    return method_is_master(method) ? MASTER_PROTOCOL : CLIENT_PROTOCOL;
}

enum method method_find(const char *protocol, const char *name)
{
    for (enum method method = 0; method < METHOD_COUNT; method++) {
        if (strcmp(name, method_names[method]) == 0 &&
            strcmp(protocol, method_protocol(method)) == 0) {
            return method;
        }
    }
    return METHOD_COUNT;
}

bool outcome_is(const struct outcome *outcome, const char *exception)
{
    return outcome->exception != NULL && strcmp(outcome->exception, exception) == 0;
}

bool outcome_is_transient(const struct outcome *outcome)
{
    static const char *const transient[] = {
        EXCEPTION_IO, EXCEPTION_RETRIABLE, EXCEPTION_STANDBY,
        "java.net.UnknownHostException", /* of a node, while register makes its NM token */
    };
    for (size_t i = 0; i < COUNT_OF(transient); i++) {
        if (outcome_is(outcome, transient[i])) {
            return true;
        }
    }
    return false;
}

bool outcome_is_verdict(const struct outcome *outcome)
{
    return outcome->exception != NULL &&
           strncmp(outcome->exception, YARN_EXCEPTIONS, strlen(YARN_EXCEPTIONS)) == 0 &&
           !outcome_is(outcome, EXCEPTION_YARN) &&
           !outcome_is(outcome, YARN_EXCEPTIONS "YarnRuntimeException");
}

const char *outcome_advice(const struct outcome *outcome, struct arena *arena)
{
    /* Hadoop's two refusals of a proxy user. Its principal follows the opening. */
    static const struct {
        const char *opening, *sign, *rule, *change;
    } refusals[] = {
        {"User: ", " is not allowed to impersonate ", "users", "or .groups must allow the user"},
        {"Unauthorized connection for super-user: ", " from IP ", "hosts", "must allow this node"},
    };
    if (outcome_is(outcome, EXCEPTION_ACCESS_CONTROL) && strstr(outcome->message, "KERBEROS]")) {
        return "The RM wants Kerberos: set hadoop_conf_dir or kerberos in amrmproxy.conf.";
    }
    for (size_t i = 0; outcome_is(outcome, EXCEPTION_AUTHORIZATION) && i < COUNT_OF(refusals);
         i++) {
        size_t length = strlen(refusals[i].opening);
        if (strncmp(outcome->message, refusals[i].opening, length) == 0 &&
            strstr(outcome->message, refusals[i].sign) != NULL) {
            const char *name = outcome->message + length;
            return arena_format(arena,
                                "On that RM, hadoop.proxyuser.%.*s.%s %s (under another name, if "
                                "hadoop.security.auth_to_local gives the principal one).",
                                (int)strcspn(name, "/@ \n"), name, refusals[i].rule,
                                refusals[i].change);
        }
    }
    return NULL;
}

const char *outcome_describe(const struct outcome *outcome, struct arena *arena)
{
    const char *dot = strrchr(outcome->exception, '.');
    const char *advice = outcome_advice(outcome, arena);
    return arena_format(arena, "%s: %.*s%s%s", dot ? dot + 1 : outcome->exception,
                        (int)strcspn(outcome->message, "\n"), outcome->message, advice ? ". " : "",
                        advice ? advice : "");
}

/* YARN's methods, and the exceptions that they end in. */
#ifndef COMMON_YARN_RPC_H
#define COMMON_YARN_RPC_H

#include <stdbool.h>

#include "common/base/arena.h"

#define MASTER_PROTOCOL "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB"
#define CLIENT_PROTOCOL "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"
#define PEER_PROTOCOL "amrmproxy.PeerProtocol" /* between daemons, with METHOD_EXPLAIN alone */

enum method {
    METHOD_REGISTER,
    METHOD_ALLOCATE,
    METHOD_FINISH,
    METHOD_NEW_APPLICATION,
    METHOD_SUBMIT,
    METHOD_REPORT,
    METHOD_KILL,
    METHOD_NODES,
    METHOD_QUEUE_INFO,
    METHOD_ATTEMPT_REPORT,
    METHOD_CLUSTER_METRICS,
    METHOD_CONTAINERS,
    METHOD_MOVE,
    METHOD_UPDATE_PRIORITY,
    METHOD_APPLICATIONS,
    METHOD_EXPLAIN,
    METHOD_COUNT,
};

const char *method_name(enum method method);
const char *method_protocol(enum method method);

/* True for a method of the scheduler port, which takes an AMRM token. */
bool method_is_master(enum method method);

/* METHOD_COUNT if the protocol has no such method here. */
enum method method_find(const char *protocol, const char *name);

#define YARN_EXCEPTIONS "org.apache.hadoop.yarn.exceptions."
#define EXCEPTION_YARN YARN_EXCEPTIONS "YarnException"
#define EXCEPTION_NOT_REGISTERED YARN_EXCEPTIONS "ApplicationMasterNotRegisteredException"
#define EXCEPTION_ATTEMPT_NOT_FOUND YARN_EXCEPTIONS "ApplicationAttemptNotFoundException"
#define EXCEPTION_APPLICATION_NOT_FOUND YARN_EXCEPTIONS "ApplicationNotFoundException"
#define EXCEPTION_INVALID_MASTER_REQUEST YARN_EXCEPTIONS "InvalidApplicationMasterRequestException"
#define EXCEPTION_INVALID_RESOURCE YARN_EXCEPTIONS "InvalidResourceRequestException"
#define EXCEPTION_INVALID_LABEL YARN_EXCEPTIONS "InvalidLabelResourceRequestException"
#define EXCEPTION_INVALID_BLACKLIST YARN_EXCEPTIONS "InvalidResourceBlacklistRequestException"
#define EXCEPTION_INVALID_RELEASE YARN_EXCEPTIONS "InvalidContainerReleaseException"
#define EXCEPTION_RETRIABLE "org.apache.hadoop.ipc.RetriableException"
#define EXCEPTION_STANDBY "org.apache.hadoop.ipc.StandbyException"
#define EXCEPTION_INVALID_TOKEN "org.apache.hadoop.security.token.SecretManager$InvalidToken"
#define EXCEPTION_ACCESS_CONTROL "org.apache.hadoop.security.AccessControlException"
#define EXCEPTION_AUTHORIZATION "org.apache.hadoop.security.authorize.AuthorizationException"
#define EXCEPTION_SASL "javax.security.sasl.SaslException"
#define EXCEPTION_IO "java.io.IOException"

/* Hadoop's own code reads these two messages, so they are part of the protocol. The first takes the
 * attempt, the expected id and the id that came; the second takes the application. */
#define RESPONSE_ID_MARKER "expect responseId to be "
#define RESPONSE_ID_MESSAGE                                                                        \
    "Invalid responseId in AllocateRequest from application attempt: %s, " RESPONSE_ID_MARKER      \
    "%d, but get %d"
#define ALREADY_REGISTERED_MARKER "Application Master is already registered : "
#define ALREADY_REGISTERED_MESSAGE ALREADY_REGISTERED_MARKER "%s"

/* How a call ended. A call that got no reply, whatever the cause, ends in EXCEPTION_IO. */
struct outcome {
    struct bytes result;
    const char *exception; /* the Java class; NULL on success */
    const char *message;   /* set with the exception */
    bool unsent;           /* the call failed before any of it had left */
};

bool outcome_is(const struct outcome *outcome, const char *exception);

/* True if the RM may not have seen the call, or may take the same call later. */
bool outcome_is_transient(const struct outcome *outcome);

/* True if the RM has judged the call and refused it, as opposed to breaking down in it. An RM wraps
 * its own faults in a plain YarnException too, so that is no verdict. */
bool outcome_is_verdict(const struct outcome *outcome);

/* What to change if an RM has refused the daemon's identity or its acting for a user; or NULL. */
const char *outcome_advice(const struct outcome *outcome, struct arena *arena);

/* An exception's short name, the first line of its message, and any advice. */
const char *outcome_describe(const struct outcome *outcome, struct arena *arena);

#endif

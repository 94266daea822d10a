/* Guarantees 2 and 3: the AM gets no surplus, and hears once of all that is its own. */
#include "tests/simulation/checks/state.h"

struct container_history *containers_history_at(struct checks *checks, int subcluster,
                                                struct container_id id)
{
    for (size_t i = checks->histories.count; i-- > 0;) {
        struct container_history *history = &checks->histories.items[i];
        if (history->subcluster == subcluster && history->id.number == id.number &&
            history->id.attempt.number == id.attempt.number) {
            return history;
        }
    }
    return NULL;
}

struct container_history *containers_known_history(struct checks *checks, struct container_id id)
{
    for (size_t i = 0; i < checks->histories.count; i++) {
        struct container_history *history = &checks->histories.items[i];
        if (history->delivered && history->id.number == id.number &&
            history->id.attempt.number == id.attempt.number) {
            return history;
        }
    }
    return NULL;
}

bool containers_lives(struct job *job, const struct container_history *history)
{
    rm_container_array live = rm_containers(job->world->rms[history->subcluster],
                                            job->attempt.application, &job->world->scratch);
    for (size_t i = 0; i < live.count && !history->forgotten; i++) {
        if (live.items[i].id.number == history->id.number &&
            live.items[i].id.attempt.number == history->id.attempt.number) {
            return true;
        }
    }
    return false;
}

bool containers_are_unaccounted(struct job *job, struct container_id id)
{
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        const struct container_history *history = containers_history_at(job->checks, s, id);
        if (history != NULL && history->unaccounted) {
            return true;
        }
    }
    return false;
}

bool containers_am_holds(struct job *job, int subcluster, struct container_id id)
{
    const struct container_history *history = containers_history_at(job->checks, subcluster, id);
    return history != NULL && history->delivered && !history->released && !history->forgotten;
}

void containers_add_unreported(struct job *job, resident_array *residents)
{
    const struct checks *checks = job->checks;
    for (size_t i = 0; i < checks->histories.count; i++) {
        const struct container_history *history = &checks->histories.items[i];
        bool is_late = history->delivered && !history->completion_delivered &&
                       job->world->now < checks->rms[history->subcluster].sound_at;
        /* An RM that restarts forgets a container that was never launched, and tells nobody. */
        bool is_never_told = history->unaccounted && !history->end_reported;
        if ((is_late || is_never_told) && !containers_lives(job, history)) {
            *ARRAY_PUSH(&job->world->scratch, *residents) = history->place;
        }
    }
}

size_t containers_count_unfinished(struct job *job)
{
    size_t count = 0;
    for (size_t i = 0; i < job->checks->histories.count; i++) {
        const struct container_history *history = &job->checks->histories.items[i];
        count += !history->end_reported || history->overwritten ||
                 (history->inherited && history->subcluster == job->world->scenario.home);
    }
    return count;
}

static void note_row(struct job *job, const struct ask *sent)
{
    struct ask *row =
        &asks_allowance(job, sent->priority, sent->allocation_request_id, sent->resource_name)->row;
    if (strcmp(sent->resource_name, RESOURCE_ANY) == 0 && sent->containers < row->containers) {
        job->checks->withdrawn += row->containers - sent->containers;
    }
    row->containers = sent->containers;
    row->relax_locality = sent->relax_locality;
    asks_stir(job);
}

void containers_note_request(struct job *job, const struct allocate_request *request)
{
    for (size_t i = 0; i < request->asks.count; i++) {
        note_row(job, &request->asks.items[i]);
    }
    for (size_t i = 0; i < request->scheduling_requests.count; i++) {
        const struct scheduling_request *sent = &request->scheduling_requests.items[i];
        note_row(job, &(struct ask){.priority = sent->priority,
                                    .allocation_request_id = sent->allocation_request_id,
                                    .resource_name = RESOURCE_ANY,
                                    .containers = job->traits->is_rejected ? 0 : sent->containers,
                                    .relax_locality = true});
    }
    for (size_t i = 0; i < request->releases.count; i++) {
        containers_known_history(job->checks, request->releases.items[i])->released = true;
    }
}

/* From ANY down to the host: a level must have room if the one above it does not relax. */
static void check_no_surplus(struct job *job, const struct container *container,
                             const struct node *node)
{
    const char *levels[] = {RESOURCE_ANY, node->host.rack, node->host.name};
    bool needed = true;
    for (size_t level = 0; level < COUNT_OF(levels); level++) {
        struct ask *row = &asks_allowance(job, container->priority,
                                          container->allocation_request_id, levels[level])
                               ->row;
        if (needed && row->containers == 0) {
            job_fail(job, "guarantee 2: the AM gets %s on %s, past its row %s",
                     trace_container(job->world, container->id), container->host,
                     trace_row(job->world, row));
        }
        world_count(job->world, CHECK_STRICT_RACKS,
                    needed && level == 1 && node->listing != LISTED);
        row->containers -= row->containers > 0;
        needed &= !row->relax_locality && !job->traits->am.lenient;
    }
}

static struct node_tokens *tokens_of(struct job *job, const char *host)
{
    return &job->checks->tokens[scenario_find_node(&job->world->scenario, host) -
                                job->world->scenario.nodes];
}

static bool number_was_granted(const struct checks *checks, int64_t number)
{
    for (size_t i = 0; i < checks->histories.count; i++) {
        if (checks->histories.items[i].id.number == number) {
            return true;
        }
    }
    return false;
}

/* Response ids start again at a registration, so a call from before it can be taken for the next
 * one. An RM keeps one reply: if the last was lost, no client can fetch it after that. */
static void note_stray_call(struct job *job, int subcluster)
{
    struct checks *checks = job->checks;
    int last = checks->rms[subcluster].replies;
    for (size_t i = 0; i < checks->histories.count; i++) {
        struct container_history *history = &checks->histories.items[i];
        history->overwritten |= history->subcluster == subcluster && history->reply == last;
    }
    for (int n = 0; n < job->world->scenario.node_count; n++) {
        checks->tokens[n].overwritten |= job->world->scenario.nodes[n].subcluster == subcluster &&
                                         checks->tokens[n].reply == last;
    }
}

/* A daemon that takes an unmanaged AM over cannot tell which of its containers an AM has seen. */
static bool is_for_earlier_attempt(const struct message *reply)
{
    const struct checks *checks = reply->job->checks;
    return checks->between_attempts || reply->daemon != reply->job->daemon ||
           ((checks->has_moved || checks->skipped_attempt) &&
            reply->sent_at <= checks->registered_at);
}

void containers_note_reply(const struct message *reply, const struct allocate_response *passthrough)
{
    struct job *job = reply->job;
    struct checks *checks = job->checks;
    struct standing *rm = &checks->rms[reply->subcluster];
    bool is_for_lost_daemon = reply->sent_at <= checks->journal_lost_at;
    if (reply->method == METHOD_REGISTER) {
        rm->tokens_repeat |= ++rm->registrations > 1;
        if (reply->sent_at < rm->registered_at &&
            (checks->has_moved || checks->lost_journal || checks->skipped_attempt)) {
            /* What a predecessor has asked for is granted even to the call with the id 0. */
            note_stray_call(job, reply->subcluster);
        }
        checks->registration_lost |= outcome_is(&reply->outcome, EXCEPTION_INVALID_MASTER_REQUEST);
        rm->registered_at = reply->outcome.exception ? rm->registered_at : job->world->now;
    } else if (reply->sent_at < rm->registered_at || is_for_lost_daemon) {
        note_stray_call(job, reply->subcluster);
    }
    rm->replies += reply->method == METHOD_ALLOCATE;
    if (passthrough->allocated.count > 0) {
        asks_note_grant(job, reply->subcluster);
    }
    for (size_t i = 0; i < passthrough->allocated.count; i++) {
        /* An RM whose ids clash must count past them, and no proxy can pass those on. Its asks
         * are being served, so guarantee 5 counts that as progress. */
        if (number_was_granted(checks, passthrough->allocated.items[i].id.number)) {
            checks->served_at = job->world->now;
        }
        *ARRAY_PUSH(&job->world->arena, checks->histories) = (struct container_history){
            .id = passthrough->allocated.items[i].id,
            .subcluster = reply->subcluster,
            .place = {scenario_find_node(&job->world->scenario,
                                         passthrough->allocated.items[i].host),
                      passthrough->allocated.items[i].priority},
            .inherited = is_for_earlier_attempt(reply),
            .unaccounted = is_for_lost_daemon,
            .granted_at = job->world->now,
            .reply = rm->replies};
    }
    for (size_t i = 0; i < passthrough->nm_tokens.count; i++) {
        struct node_tokens *tokens = tokens_of(job, passthrough->nm_tokens.items[i].host);
        tokens->reported++;
        tokens->reply = reply->method == METHOD_ALLOCATE ? rm->replies : -1;
    }
    for (size_t i = 0; i < passthrough->completed.count; i++) {
        struct container_history *history =
            containers_history_at(checks, reply->subcluster, passthrough->completed.items[i].id);
        if (history == NULL) { /* only a registration has listed it */
            history = ARRAY_PUSH(&job->world->arena, checks->histories);
            *history = (struct container_history){.id = passthrough->completed.items[i].id,
                                                  .subcluster = reply->subcluster,
                                                  .unaccounted = checks->lost_journal};
        }
        history->reply = rm->replies;
        history->end_reported = true;
        history->ended_at = history->ended_at ?: job->world->now;
    }
}

/* An AM does not say what it has heard, and an RM keeps only its last reply. So nobody can tell any
 * more which grants never reached the AM, or whether that reply did, or what the earlier ones had
 * that was still on its way. */
void containers_note_lost_journal(struct job *job)
{
    struct checks *checks = job->checks;
    for (size_t i = 0; i < checks->histories.count; i++) {
        struct container_history *history = &checks->histories.items[i];
        bool is_kept = history->reply == checks->rms[history->subcluster].replies;
        bool is_owed = history->end_reported && !history->completion_delivered;
        if (history->warned_in != checks->rms[history->subcluster].replies) {
            history->warnings_owed = 0;
        }
        history->unaccounted = !history->delivered;
        history->end_may_repeat = history->end_reported;
        history->overwritten |= is_owed && !is_kept;
        history->spare_answers += history->update_open + is_kept;
        history->warnings += is_kept;
    }
    for (int n = 0; n < job->world->scenario.node_count; n++) {
        struct node_tokens *tokens = &checks->tokens[n];
        struct standing *rm = &checks->rms[job->world->scenario.nodes[n].subcluster];
        tokens->overwritten |= tokens->reported > 0 && tokens->reply != rm->replies;
        tokens->reported += tokens->reported > 0 && tokens->reply == rm->replies;
        rm->tokens_repeat = true;
    }
}

/* A daemon that takes over books all that an RM lists, also what no reply has had yet. */
void containers_note_unreported(struct job *job, int subcluster)
{
    struct checks *checks = job->checks;
    rm_container_array live =
        rm_containers(job->world->rms[subcluster], job->attempt.application, &job->world->scratch);
    for (size_t i = 0;
         i < live.count && (checks->lost_journal || checks->has_moved || checks->skipped_attempt);
         i++) {
        if (containers_history_at(checks, subcluster, live.items[i].id) == NULL) {
            *ARRAY_PUSH(&job->world->arena, checks->histories) = (struct container_history){
                .id = live.items[i].id,
                .subcluster = subcluster,
                .place = {scenario_find_node(&job->world->scenario, live.items[i].host),
                          live.items[i].priority},
                .unaccounted = true};
        }
    }
}

/* Home lists the containers that an attempt inherits, and issues their nodes' tokens, only in its
 * one answer to the registration. If that is lost, no proxy can fetch them again. */
bool containers_inheritance_is_lost(const struct job *job, int subcluster)
{
    return subcluster == job->world->scenario.home && job->traits->keeps_containers &&
           job->attempt.number > 1 && job->checks->registration_lost;
}

static void check_is_own(struct job *job, struct container_id id)
{
    if (!application_id_equal(id.attempt.application, job->attempt.application)) {
        job_fail(job, "guarantee 10: the AM hears of %s", container_id_text(id).text);
    }
    world_count(job->world, CHECK_NEIGHBOURS, job->number > 0);
}

/* The history of a container that reaches the AM, or NULL if it must not. */
static struct container_history *deliver(struct job *job, const struct container *container)
{
    int subcluster = scenario_find_node(&job->world->scenario, container->host)->subcluster;
    struct container_history *history =
        containers_history_at(job->checks, subcluster, container->id);
    const char *name = trace_container(job->world, container->id);
    if (history == NULL || containers_known_history(job->checks, container->id) != NULL) {
        job_fail(job, "guarantee 3: the AM gets %s %s", name, history ? "twice" : "from no RM");
        return NULL;
    }
    check_is_own(job, container->id);
    history->delivered = true;
    const struct node_tokens *tokens = tokens_of(job, container->host);
    if (tokens->delivered == 0 && !tokens->overwritten &&
        !containers_inheritance_is_lost(job, subcluster)) {
        job_fail(job, "guarantee 3: the AM gets %s without an NM token", name);
    }
    return history;
}

static void check_completion(struct job *job, struct container_id id)
{
    struct container_history *history = containers_known_history(job->checks, id);
    const char *name = trace_container(job->world, id);
    check_is_own(job, id);
    /* Home tells any attempt that keeps containers of the ends of earlier ones'. Where epochs
     * clash, a secondary's container may have had the same id. */
    struct container_history *at_home =
        containers_history_at(job->checks, job->world->scenario.home, id);
    if ((history == NULL || history->completion_delivered) && at_home != NULL &&
        at_home->inherited && job->traits->keeps_containers) {
        history = at_home;
    }
    if (history == NULL && containers_are_unaccounted(job, id)) {
        return;
    }
    if (history == NULL) {
        job_fail(job, "guarantee 2: the AM hears that %s, which it never got, has ended", name);
    } else if ((history->completion_delivered && !history->end_may_repeat) ||
               containers_lives(job, history)) {
        job_fail(job, "guarantee 3: the AM hears %s that %s has ended",
                 history->completion_delivered ? "twice" : "wrongly", name);
    } else {
        history->completion_delivered = true;
        world_count(job->world, CHECK_COMPLETIONS, true);
    }
}

/* True if the AM has a container at an RM that has been away since the journal was lost. */
static bool holds_out_of_reach(struct job *job)
{
    const struct checks *checks = job->checks;
    for (size_t i = 0; i < checks->histories.count && checks->lost_journal; i++) {
        const struct container_history *history = &checks->histories.items[i];
        const struct standing *rm = &checks->rms[history->subcluster];
        if (history->subcluster != job->world->scenario.home && job->world->now < rm->sound_at &&
            rm->registered_at <= checks->journal_lost_at &&
            containers_am_holds(job, history->subcluster, history->id)) {
            return true;
        }
    }
    return false;
}

/* True if an RM that has been away since the attempt moved, or the journal was lost, has
 * containers for a later attempt. */
static bool keeps_out_of_reach(struct job *job)
{
    const struct checks *checks = job->checks;
    int64_t since =
        checks->moved_at > checks->journal_lost_at ? checks->moved_at : checks->journal_lost_at;
    for (int s = 0;
         s < job->world->scenario.rm_count && (checks->has_moved || checks->lost_journal); s++) {
        if (s != job->world->scenario.home && job->traits->keeps_containers &&
            job->world->now < checks->rms[s].sound_at && checks->rms[s].registered_at <= since &&
            status_at(job, s).containers > 0) {
            return true;
        }
    }
    return false;
}

void containers_check_answer(struct job *job, const struct allocate_response *passthrough)
{
    for (size_t i = 0; i < passthrough->nm_tokens.count; i++) {
        tokens_of(job, passthrough->nm_tokens.items[i].host)->delivered++;
    }
    for (size_t i = 0; i < passthrough->previous_containers.count; i++) {
        const struct container_history *history =
            deliver(job, &passthrough->previous_containers.items[i]);
        if (history != NULL &&
            !((history->inherited || history->unaccounted || history->overwritten) &&
              job->traits->keeps_containers)) {
            job_fail(job, "guarantee 2: the AM inherits %s, which is not to be kept",
                     trace_container(job->world, history->id));
        }
        world_count(job->world, CHECK_INHERITANCE, true);
        /* No rule can have counted what runs at an RM that the attempt's node could not reach. And
         * no RM shows whether the last node was about to release a container unseen. */
        job->checks->rules_are_off |=
            job->checks->has_moved &&
            (job->checks->registered_at != NEVER || (history != NULL && !history->launched));
    }
    for (size_t i = 0; i < passthrough->allocated.count; i++) {
        const struct container *container = &passthrough->allocated.items[i];
        struct container_history *history = deliver(job, container);
        if (history != NULL) {
            history->launched = true;
        }
        check_no_surplus(job, container,
                         scenario_find_node(&job->world->scenario, container->host));
        placement_check_grant(job, container);
        world_count(job->world, CHECK_NO_SURPLUS, true);
        job->checks->served_at = job->world->now;
    }
    for (size_t i = 0; i < passthrough->completed.count; i++) {
        check_completion(job, passthrough->completed.items[i].id);
    }
    if (passthrough->allocated.count + passthrough->previous_containers.count > 0) {
        job->checks->rules_are_off |= holds_out_of_reach(job) || keeps_out_of_reach(job);
        placement_check_rules(job);
    }
}

void checks_launch_failed(struct job *job, struct container_id id)
{
    containers_known_history(job->checks, id)->launch_failed = true;
}

static void check_live_container(struct job *job, int subcluster, struct container_id id)
{
    const struct container_history *history = containers_history_at(job->checks, subcluster, id);
    bool unknowable =
        history && (history->overwritten || history->unaccounted ||
                    (history->inherited && containers_inheritance_is_lost(job, subcluster)));
    if (history == NULL || !(history->delivered || unknowable)) {
        job_fail(job, "guarantee 2: %s of sc%d is neither delivered nor released",
                 trace_container(job->world, id), subcluster);
    } else if (history->released) {
        job_fail(job, "guarantee 6: the AM's release of %s is lost",
                 trace_container(job->world, id));
    }
}

/* An RM that issues a node's token again may have lost the first, or sent the same bytes. */
static void check_tokens(struct job *job, const struct node *node)
{
    const struct node_tokens *tokens = tokens_of(job, node->host.name);
    world_count(job->world, CHECK_NM_TOKENS, tokens->reported > 0);
    if (job->checks->rms[node->subcluster].tokens_repeat ? tokens->delivered > tokens->reported
                                                         : tokens->delivered != tokens->reported) {
        job_fail(job, "guarantee 3: the AM gets %d of the %d NM tokens for %s", tokens->delivered,
                 tokens->reported, node->host.name);
    }
}

void containers_check_settled(struct job *job)
{
    const struct checks *checks = job->checks;
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        rm_container_array live =
            rm_containers(job->world->rms[s], job->attempt.application, &job->world->scratch);
        for (size_t i = 0; i < live.count; i++) {
            check_live_container(job, s, live.items[i].id);
        }
    }
    /* A restarted RM never reports the end of a container that no node has started. */
    for (size_t i = 0; i < checks->histories.count; i++) {
        const struct container_history *history = &checks->histories.items[i];
        world_count(job->world, CHECK_RELEASES, history->released);
        if (history->delivered && history->launched && !history->launch_failed &&
            !history->overwritten && !history->completion_delivered &&
            !containers_lives(job, history)) {
            job_fail(job, "guarantee 3: the AM never hears that %s has ended",
                     trace_container(job->world, history->id));
        }
    }
    for (int n = 0; n < job->world->scenario.node_count; n++) {
        check_tokens(job, &job->world->scenario.nodes[n]);
    }
}

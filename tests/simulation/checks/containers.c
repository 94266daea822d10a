/* Guarantees 2 and 3: the AM gets no surplus, and hears once of all that is its own. */
#include "tests/simulation/checks/state.h"

struct story *containers_story_at(struct checks *checks, int subcluster, struct container_id id)
{
    for (size_t i = checks->stories.count; i-- > 0;) {
        struct story *story = &checks->stories.items[i];
        if (story->subcluster == subcluster && story->id.number == id.number &&
            story->id.attempt.number == id.attempt.number) {
            return story;
        }
    }
    return NULL;
}

struct story *containers_known_story(struct checks *checks, struct container_id id)
{
    for (size_t i = 0; i < checks->stories.count; i++) {
        struct story *story = &checks->stories.items[i];
        if (story->delivered && story->id.number == id.number &&
            story->id.attempt.number == id.attempt.number) {
            return story;
        }
    }
    return NULL;
}

bool containers_lives(struct job *job, const struct story *story)
{
    rm_container_array live = rm_containers(job->world->rms[story->subcluster],
                                            job->attempt.application, &job->world->scratch);
    for (size_t i = 0; i < live.count && !story->forgotten; i++) {
        if (live.items[i].id.number == story->id.number &&
            live.items[i].id.attempt.number == story->id.attempt.number) {
            return true;
        }
    }
    return false;
}

bool containers_are_unaccounted(struct job *job, struct container_id id)
{
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        const struct story *story = containers_story_at(job->checks, s, id);
        if (story != NULL && story->unaccounted) {
            return true;
        }
    }
    return false;
}

bool containers_am_holds(struct job *job, int subcluster, struct container_id id)
{
    const struct story *story = containers_story_at(job->checks, subcluster, id);
    return story != NULL && story->delivered && !story->released && !story->forgotten;
}

void containers_add_unreported(struct job *job, resident_array *residents)
{
    const struct checks *checks = job->checks;
    for (size_t i = 0; i < checks->stories.count; i++) {
        const struct story *story = &checks->stories.items[i];
        bool is_late = story->delivered && !story->completion_delivered &&
                       job->world->now < checks->rms[story->subcluster].sound_at;
        /* An RM that restarts forgets a container that was never launched, and tells nobody. */
        bool is_never_told = story->unaccounted && !story->end_reported;
        if ((is_late || is_never_told) && !containers_lives(job, story)) {
            *ARRAY_PUSH(&job->world->scratch, *residents) = story->place;
        }
    }
}

size_t containers_count_unfinished(struct job *job)
{
    size_t count = 0;
    for (size_t i = 0; i < job->checks->stories.count; i++) {
        const struct story *story = &job->checks->stories.items[i];
        count += !story->end_reported || story->overwritten ||
                 (story->inherited && story->subcluster == job->world->scenario.home);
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
        containers_known_story(job->checks, request->releases.items[i])->released = true;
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
    for (size_t i = 0; i < checks->stories.count; i++) {
        if (checks->stories.items[i].id.number == number) {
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
    for (size_t i = 0; i < checks->stories.count; i++) {
        struct story *story = &checks->stories.items[i];
        story->overwritten |= story->subcluster == subcluster && story->reply == last;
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

void containers_note_reply(const struct message *reply, const struct allocate_response *news)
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
    if (news->allocated.count > 0) {
        asks_note_grant(job, reply->subcluster);
    }
    for (size_t i = 0; i < news->allocated.count; i++) {
        /* An RM whose ids clash must count past them, and no proxy can pass those on. Its asks
         * are being served, so guarantee 5 counts that as progress. */
        if (number_was_granted(checks, news->allocated.items[i].id.number)) {
            checks->served_at = job->world->now;
        }
        *ARRAY_PUSH(&job->world->arena, checks->stories) = (struct story){
            .id = news->allocated.items[i].id,
            .subcluster = reply->subcluster,
            .place = {scenario_find_node(&job->world->scenario, news->allocated.items[i].host),
                      news->allocated.items[i].priority},
            .inherited = is_for_earlier_attempt(reply),
            .unaccounted = is_for_lost_daemon,
            .reply = rm->replies};
    }
    for (size_t i = 0; i < news->nm_tokens.count; i++) {
        struct node_tokens *tokens = tokens_of(job, news->nm_tokens.items[i].host);
        tokens->reported++;
        tokens->reply = reply->method == METHOD_ALLOCATE ? rm->replies : -1;
    }
    for (size_t i = 0; i < news->completed.count; i++) {
        struct story *story =
            containers_story_at(checks, reply->subcluster, news->completed.items[i].id);
        if (story == NULL) { /* only a registration has listed it */
            story = ARRAY_PUSH(&job->world->arena, checks->stories);
            *story = (struct story){.id = news->completed.items[i].id,
                                    .subcluster = reply->subcluster,
                                    .unaccounted = checks->lost_journal};
        }
        story->reply = rm->replies;
        story->end_reported = true;
    }
}

/* An AM does not say what it has heard, and an RM keeps only its last reply. So nobody can tell any
 * more which grants never reached the AM, or whether that reply did, or what the earlier ones had
 * that was still on its way. */
void containers_note_lost_journal(struct job *job)
{
    struct checks *checks = job->checks;
    for (size_t i = 0; i < checks->stories.count; i++) {
        struct story *story = &checks->stories.items[i];
        bool is_kept = story->reply == checks->rms[story->subcluster].replies;
        bool is_owed = story->end_reported && !story->completion_delivered;
        if (story->warned_in != checks->rms[story->subcluster].replies) {
            story->warnings_owed = 0;
        }
        story->unaccounted = !story->delivered;
        story->end_may_repeat = story->end_reported;
        story->overwritten |= is_owed && !is_kept;
        story->spare_answers += story->update_open + is_kept;
        story->warnings += is_kept;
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
        if (containers_story_at(checks, subcluster, live.items[i].id) == NULL) {
            *ARRAY_PUSH(&job->world->arena, checks->stories) = (struct story){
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

/* The story of a container that reaches the AM, or NULL if it must not. */
static struct story *deliver(struct job *job, const struct container *container)
{
    int subcluster = scenario_find_node(&job->world->scenario, container->host)->subcluster;
    struct story *story = containers_story_at(job->checks, subcluster, container->id);
    const char *name = trace_container(job->world, container->id);
    if (story == NULL || containers_known_story(job->checks, container->id) != NULL) {
        job_fail(job, "guarantee 3: the AM gets %s %s", name, story ? "twice" : "from no RM");
        return NULL;
    }
    check_is_own(job, container->id);
    story->delivered = true;
    const struct node_tokens *tokens = tokens_of(job, container->host);
    if (tokens->delivered == 0 && !tokens->overwritten &&
        !containers_inheritance_is_lost(job, subcluster)) {
        job_fail(job, "guarantee 3: the AM gets %s without an NM token", name);
    }
    return story;
}

static void check_completion(struct job *job, struct container_id id)
{
    struct story *story = containers_known_story(job->checks, id);
    const char *name = trace_container(job->world, id);
    check_is_own(job, id);
    /* Home tells any attempt that keeps containers of the ends of earlier ones'. Where epochs
     * clash, a secondary's container may have had the same id. */
    struct story *at_home = containers_story_at(job->checks, job->world->scenario.home, id);
    if ((story == NULL || story->completion_delivered) && at_home != NULL && at_home->inherited &&
        job->traits->keeps_containers) {
        story = at_home;
    }
    if (story == NULL && containers_are_unaccounted(job, id)) {
        return;
    }
    if (story == NULL) {
        job_fail(job, "guarantee 2: the AM hears that %s, which it never got, has ended", name);
    } else if ((story->completion_delivered && !story->end_may_repeat) ||
               containers_lives(job, story)) {
        job_fail(job, "guarantee 3: the AM hears %s that %s has ended",
                 story->completion_delivered ? "twice" : "wrongly", name);
    } else {
        story->completion_delivered = true;
        world_count(job->world, CHECK_COMPLETIONS, true);
    }
}

/* True if the AM has a container at an RM that has been away since the journal was lost. */
static bool holds_out_of_reach(struct job *job)
{
    const struct checks *checks = job->checks;
    for (size_t i = 0; i < checks->stories.count && checks->lost_journal; i++) {
        const struct story *story = &checks->stories.items[i];
        const struct standing *rm = &checks->rms[story->subcluster];
        if (story->subcluster != job->world->scenario.home && job->world->now < rm->sound_at &&
            rm->registered_at <= checks->journal_lost_at &&
            containers_am_holds(job, story->subcluster, story->id)) {
            return true;
        }
    }
    return false;
}

void containers_check_answer(struct job *job, const struct allocate_response *news)
{
    for (size_t i = 0; i < news->nm_tokens.count; i++) {
        tokens_of(job, news->nm_tokens.items[i].host)->delivered++;
    }
    for (size_t i = 0; i < news->previous_containers.count; i++) {
        const struct story *story = deliver(job, &news->previous_containers.items[i]);
        if (story != NULL && !((story->inherited || story->unaccounted || story->overwritten) &&
                               job->traits->keeps_containers)) {
            job_fail(job, "guarantee 2: the AM inherits %s, which is not to be kept",
                     trace_container(job->world, story->id));
        }
        world_count(job->world, CHECK_INHERITANCE, true);
        /* No rule can have counted what runs at an RM that the attempt's node could not reach. And
         * no RM shows whether the last node was about to release a container unseen. */
        job->checks->rules_are_off |=
            job->checks->has_moved &&
            (job->checks->registered_at != NEVER || (story != NULL && !story->launched));
    }
    for (size_t i = 0; i < news->allocated.count; i++) {
        const struct container *container = &news->allocated.items[i];
        struct story *story = deliver(job, container);
        if (story != NULL) {
            story->launched = true;
        }
        check_no_surplus(job, container,
                         scenario_find_node(&job->world->scenario, container->host));
        placement_check_grant(job, container);
        world_count(job->world, CHECK_NO_SURPLUS, true);
        job->checks->served_at = job->world->now;
    }
    for (size_t i = 0; i < news->completed.count; i++) {
        check_completion(job, news->completed.items[i].id);
    }
    if (news->allocated.count + news->previous_containers.count > 0) {
        job->checks->rules_are_off |= holds_out_of_reach(job);
        placement_check_rules(job);
    }
}

void checks_launch_failed(struct job *job, struct container_id id)
{
    containers_known_story(job->checks, id)->launch_failed = true;
}

static void check_live_container(struct job *job, int subcluster, struct container_id id)
{
    const struct story *story = containers_story_at(job->checks, subcluster, id);
    bool unknowable =
        story && (story->overwritten || story->unaccounted ||
                  (story->inherited && containers_inheritance_is_lost(job, subcluster)));
    if (story == NULL || !(story->delivered || unknowable)) {
        job_fail(job, "guarantee 2: %s of sc%d is neither delivered nor released",
                 trace_container(job->world, id), subcluster);
    } else if (story->released) {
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
    for (size_t i = 0; i < checks->stories.count; i++) {
        const struct story *story = &checks->stories.items[i];
        world_count(job->world, CHECK_RELEASES, story->released);
        if (story->delivered && story->launched && !story->launch_failed && !story->overwritten &&
            !story->completion_delivered && !containers_lives(job, story)) {
            job_fail(job, "guarantee 3: the AM never hears that %s has ended",
                     trace_container(job->world, story->id));
        }
    }
    for (int n = 0; n < job->world->scenario.node_count; n++) {
        check_tokens(job, &job->world->scenario.nodes[n]);
    }
}

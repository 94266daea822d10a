#include "tests/simulation/checks.h"

#include <sys/param.h>

#include "tests/simulation/checks/state.h"
#include "tests/simulation/daemon.h"
#include "tests/simulation/keys.h"

/* After a fault, a call may run into its timeout, and the next wait for the longest back-off. */
enum { LONGEST_BACK_OFF = 10000 };

struct checks *checks_create(struct world *world)
{
    struct checks *checks = arena_alloc(&world->arena, 1, sizeof(*checks));
    checks->registered_at = NEVER;
    checks->journal_lost_at = -1;
    return checks;
}

void checks_free(struct checks *checks)
{
    for (int d = 0; d < DAEMONS; d++) {
        for (int s = 0; s < MAX_RMS; s++) {
            bytes_free(&checks->callers[d].lines[s].unanswered);
        }
    }
}

void checks_step(struct job *job, int daemon, const struct event *event,
                 const struct update *update)
{
    job->checks->between_attempts &= event->kind != EVENT_AM_CALL;
    if (event->kind == EVENT_AM_CALL && event->method == METHOD_ALLOCATE) {
        gangs_note_request(job, job->call.request);
        containers_note_request(job, job->call.request);
        passthrough_note_request(job, job->call.request);
    }
    for (size_t i = 0; i < update->calls.count; i++) {
        if (update->calls.items[i].method == METHOD_ALLOCATE) {
            asks_check_sent(job, daemon, &update->calls.items[i]);
        }
    }
    calls_check_step(job, &job->checks->callers[daemon], event, update);
}

/* What a registration's answer says, in the terms of an allocate response. */
static struct allocate_response response_of_registration(struct job *job,
                                                         const struct outcome *outcome)
{
    struct register_response registration = {0};
    if (outcome->exception == NULL &&
        !codec_decode_register_response(&job->world->scratch, outcome->result, &registration)) {
        job_fail(job, "the response to a registration is malformed");
        return (struct allocate_response){0};
    }
    return (struct allocate_response){.previous_containers = registration.previous_containers,
                                      .nm_tokens = registration.previous_nm_tokens};
}

void checks_rm_answered(struct message *reply, const struct allocate_response *response)
{
    struct standing *rm = &reply->job->checks->rms[reply->subcluster];
    if (reply->method == METHOD_REGISTER) {
        struct allocate_response passthrough =
            response_of_registration(reply->job, &reply->outcome);
        containers_note_reply(reply, &passthrough);
    } else if (reply->method == METHOD_SUBMIT && reply->outcome.exception == NULL) {
        /* Three more calls pass before a new unmanaged AM can ask. */
        reply->job->checks->excused_at = reply->job->world->now;
    } else if (response != NULL) {
        rm->shows_room = response->headroom.memory_mb > 0;
        containers_note_reply(reply, response);
        passthrough_note_reply(reply, response);
        asks_note_reply(reply->job);
    }
    reply->shows_room =
        reply->method == METHOD_ALLOCATE && !reply->outcome.exception && rm->shows_room;
}

void checks_reply_arrives(const struct message *reply)
{
    if (reply->method == METHOD_ALLOCATE && reply->outcome.exception == NULL &&
        reply->daemon == reply->job->daemon) {
        reply->job->checks->rms[reply->subcluster].heard_at = reply->sent_at;
    }
    if (reply->shows_room && reply->outcome.exception == NULL) {
        reply->job->checks->rms[reply->subcluster].room_told_at = reply->sent_at;
    }
}

void checks_am_answered(struct job *job, const struct message *answer,
                        const struct allocate_response *response)
{
    const struct outcome *outcome = &answer->outcome;
    bool killed = job->traits->ending == ENDING_KILL && job->ending_at != NEVER;
    const char *failure = model_am_status(job->am).failure;
    if (failure != NULL && !(killed && outcome->exception != NULL)) {
        job_fail(job, "the AM fails at %s", failure);
    }
    if (answer->method == METHOD_REGISTER) {
        struct allocate_response passthrough = response_of_registration(job, outcome);
        containers_check_answer(job, &passthrough);
        job->checks->gang.left_over += (int64_t)passthrough.previous_containers.count;
        if (outcome->exception == NULL && job->checks->registered_at == NEVER) {
            job->checks->registered_at = job->world->now;
        }
        asks_stir(job);
        job->checks->served_at = job->world->now;
    } else if (response != NULL) {
        containers_check_answer(job, response);
        passthrough_check_answer(job, response);
        gangs_check_answer(job, response);
        if (job->ending_at == NEVER) {
            asks_check(job);
            room_check(job);
        }
    }
}

void checks_trouble(struct world *world, int subcluster, int64_t until)
{
    int64_t sound_at = until + world->scenario.timing.rm_timeout + LONGEST_BACK_OFF;
    FOR_EACH_JOB (job, world) {
        struct standing *rm = &job->checks->rms[subcluster];
        rm->sound_at = MAX(sound_at, rm->sound_at);
    }
}

void checks_host_is_away(struct world *world, int subcluster, int64_t until)
{
    FOR_EACH_JOB (job, world) {
        job->checks->rms[subcluster].tokens_repeat = true;
        job->checks->hosts_back_at = MAX(until, job->checks->hosts_back_at);
    }
}

void checks_am_wakes(struct job *job)
{
    job->checks->gang.awake_at = job->world->now;
    checks_view_changed(job);
}

void checks_view_changed(struct job *job)
{
    gangs_note_view(job);
    asks_stir(job);
    job->checks->served_at = job->world->now;
}

void checks_gang_is_edited(struct job *job)
{
    job->checks->gang.restarted_at = job->world->now;
}

void checks_round_begins(struct job *job)
{
    checks_view_changed(job);
    job->checks->delivered_at = job->world->now;
}

/* The marks of full and dead sub-clusters go with the daemon, so it has to find them again. */
void checks_connections_lost(struct job *job, int daemon)
{
    struct caller *caller = &job->checks->callers[daemon];
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        struct line *line = &caller->lines[s];
        line->busy = false;
        line->failed_at = 0;
        bytes_free(&line->unanswered);
    }
    calls_pay(caller); /* to fetch each RM's last reply */
    if (job->attempt.number > 1 && job->traits->keeps_containers) {
        calls_pay(caller); /* and to catch up before its containers are listed for the attempt */
    }
    caller->am_is_waiting = false;
    if (daemon == job->daemon) {
        gangs_note_restart(job);
        checks_view_changed(job);
    }
}

void checks_rm_restarts(struct job *job, int subcluster, bool recovered)
{
    struct checks *checks = job->checks;
    checks->rms[subcluster].tokens_repeat = true;
    containers_note_unreported(job, subcluster);
    for (size_t i = 0; i < checks->histories.count; i++) {
        struct container_history *history = &checks->histories.items[i];
        if (history->subcluster == subcluster) {
            history->forgotten |= !recovered;
            history->warnings_owed = 0;
            if (history->ended_at == 0 && !history->launched) {
                history->ended_at = job->world->now;
            }
        }
    }
}

void checks_key_rolled(struct job *job, int subcluster)
{
    job->checks->rms[subcluster].has_rolled |= status_at(job, subcluster).registered;
}

void checks_attempt_failed(struct job *job, bool moves)
{
    struct checks *checks = job->checks;
    checks->has_moved |= moves;
    checks->moved_at = moves ? job->world->now : checks->moved_at;
    checks->skipped_attempt |= checks->registered_at == NEVER;
    checks->registered_at = NEVER;
    if (moves) {
        asks_abandon(job);
    }
    for (size_t i = 0; i < checks->histories.count; i++) {
        struct container_history *history = &checks->histories.items[i];
        *history = (struct container_history){
            .id = history->id,
            .subcluster = history->subcluster,
            .place = history->place,
            .inherited = true,
            .launched = history->launched && !history->launch_failed,
            .reply = history->reply,
            .overwritten = history->overwritten,
            .forgotten = history->forgotten,
            .unaccounted = history->unaccounted,
            .end_may_repeat = history->end_may_repeat,
            .end_reported = history->end_reported,
            .warnings = history->warnings,
            .spare_answers = history->spare_answers + history->update_open};
    }
    for (size_t i = 0; i < checks->allowances.count; i++) {
        checks->allowances.items[i].row.containers = 0;
        checks->allowances.items[i].rejection_owed = false;
    }
    for (int n = 0; n < job->world->scenario.node_count; n++) {
        checks->tokens[n].delivered = 0;
    }
    for (int s = 0; s < job->world->scenario.rm_count; s++) {
        checks->rms[s].tokens_repeat = true;
        for (int d = 0; d < DAEMONS; d++) {
            /* To withdraw its asks, and to catch up for the next. */
            checks->callers[d].lines[s].credit += 2;
        }
    }
    gangs_note_new_attempt(job);
    checks->between_attempts = true;
    checks->registration_lost = false;
}

void checks_journal_lost(struct job *job, int daemon)
{
    struct checks *checks = job->checks;
    checks->may_be_orphaned = true;
    if (daemon == job->daemon) {
        checks->lost_journal = true;
        checks->journal_lost_at = job->world->now;
        asks_abandon(job);
        containers_note_lost_journal(job);
        gangs_note_lost_journal(job);
    }
}

void checks_node_lost(struct job *job)
{
    job->checks->lost_node = true;
}

bool checks_may_be_orphaned(const struct job *job)
{
    return job->checks->may_be_orphaned;
}

/* No passing fault ends an unmanaged AM, or leaves it with a token that is about to expire. */
static void check_rms_are_kept(struct job *job)
{
    struct world *world = job->world;
    bool is_unclaimed = false; /* a lost daemon's submission that came late */
    for (int s = 0; s < world->scenario.rm_count; s++) {
        struct rm_status status = status_at(job, s);
        is_unclaimed |= status.live && !status.registered;
        if (status.known && !status.live && !world->scenario.subclusters[s].lacks_queue) {
            job_fail(job, "guarantee 5: sc%d is closed to the application for good", s);
        } else if (status.registered &&
                   (status.has_old_key || (status.unmanaged && status.has_old_url))) {
            job_fail(job, "guarantee 3: sc%d is still called with an old token, or keeps one", s);
        }
        world_count(world, CHECK_UNMANAGED_AMS_LIVE,
                    status.unmanaged && job->checks->rms[s].sound_at > 0);
        bool is_kept = status.unmanaged && status.containers > 0;
        world_count(world, CHECK_SECOND_NODE, is_kept && job->checks->has_moved);
        world_count(world, CHECK_JOURNAL_LOSS, is_kept && job->checks->lost_journal);
        world_count(world, CHECK_NODE_LOSS, is_kept && job->checks->lost_node);
        world_count(world, CHECK_ROLLED_TOKENS,
                    status.registered && job->checks->rms[s].has_rolled);
    }
    job->checks->may_be_orphaned &= is_unclaimed;
    if (!keys_am_is_current(job)) {
        job_fail(job, "guarantee 3: the AM never gets its rolled token");
    }
}

/* The journal needs a record for each link, node, row and container, and few besides. */
static void check_nothing_piles_up(struct job *job)
{
    enum { FEW = 4, FOR_AN_RM = 3 };
    struct world *world = job->world;
    size_t due = FEW + (size_t)(world->scenario.node_count + FOR_AN_RM * world->scenario.rm_count) +
                 2 * job->checks->allowances.count + containers_count_unfinished(job);
    size_t count = daemon_record_count(world->daemons[job->daemon], job);
    if (count > due) {
        job_fail(job, "the journal has %zu records, where %zu would do", count, due);
    }
    world_count(world, CHECK_MONTH, world->now > INT64_C(30) * DAY);
}

void checks_settled(struct job *job)
{
    asks_check_settled(job);
    containers_check_settled(job);
    passthrough_check_settled(job);
    gangs_check_settled(job);
    weights_check(job);
    check_rms_are_kept(job);
    check_nothing_piles_up(job);
}

/* Guarantee 8. */
const char *checks_leftover(struct job *job)
{
    struct world *world = job->world;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        struct rm_status status = status_at(job, s);
        if (status.live || status.containers > 0) {
            return arena_format(&world->scratch, "the application lives on at sc%d", s);
        }
        world_count(world, CHECK_NOTHING_LEFT, status.unmanaged);
    }
    if (job->traits->ending == ENDING_FINISH && model_am_status(job->am).state != AM_FINISHED) {
        return "the AM cannot finish";
    }
    for (int d = 0; d < world->scenario.daemon_count; d++) {
        if (!daemon_is_rid_of(world->daemons[d], job)) {
            return "a daemon still holds the application";
        }
    }
    return NULL;
}

/* Guarantees 2 and 3: the AM gets no surplus, and hears once of all that is its own. */
#include "tests/simulation/checks/state.h"

/* The latest story of that id at the sub-cluster. */
static struct story *story_at(struct checks *checks, int subcluster, struct container_id id)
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

/* The container that the AM knows by that id. */
static struct story *known_story(struct checks *checks, struct container_id id)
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

static bool lives(struct world *world, const struct story *story)
{
    rm_container_array live =
        rm_containers(world->rms[story->subcluster], world->attempt.application, &world->scratch);
    for (size_t i = 0; i < live.count && !story->forgotten; i++) {
        if (live.items[i].id.number == story->id.number &&
            live.items[i].id.attempt.number == story->id.attempt.number) {
            return true;
        }
    }
    return false;
}

bool containers_am_holds(struct world *world, int subcluster, struct container_id id)
{
    const struct story *story = story_at(world->checks, subcluster, id);
    return story != NULL && story->delivered && !story->released && !story->forgotten;
}

void containers_add_unreported(struct world *world, resident_array *residents)
{
    const struct checks *checks = world->checks;
    for (size_t i = 0; i < checks->stories.count; i++) {
        const struct story *story = &checks->stories.items[i];
        if (story->delivered && !story->completion_delivered &&
            world->now < checks->lines[story->subcluster].sound_at && !lives(world, story)) {
            *ARRAY_PUSH(&world->scratch, *residents) = story->place;
        }
    }
}

void containers_note_request(struct world *world, struct bytes argument)
{
    struct allocate_request request;
    codec_decode_allocate_request(&world->scratch, argument, &request);
    for (size_t i = 0; i < request.asks.count; i++) {
        const struct ask *sent = &request.asks.items[i];
        struct ask *row =
            &asks_allowance(world, sent->priority, sent->allocation_request_id, sent->resource_name)
                 ->row;
        if (strcmp(sent->resource_name, RESOURCE_ANY) == 0 && sent->containers < row->containers) {
            world->checks->withdrawn += row->containers - sent->containers;
        }
        row->containers = sent->containers;
        row->relax_locality = sent->relax_locality;
        asks_stir(world);
    }
    for (size_t i = 0; i < request.releases.count; i++) {
        known_story(world->checks, request.releases.items[i])->released = true;
    }
}

/* From ANY down to the host: a level must have room if the one above it does not relax. */
static void check_no_surplus(struct world *world, const struct container *container,
                             const struct node *node)
{
    const char *levels[] = {RESOURCE_ANY, node->host.rack, node->host.name};
    bool needed = true;
    for (size_t level = 0; level < COUNT_OF(levels); level++) {
        struct ask *row = &asks_allowance(world, container->priority,
                                          container->allocation_request_id, levels[level])
                               ->row;
        if (needed && row->containers == 0) {
            world_fail(world, "guarantee 2: the AM gets %s on %s, past its row %s",
                       trace_container(world, container->id), container->host,
                       trace_row(world, row));
        }
        row->containers -= row->containers > 0;
        needed &= !row->relax_locality && !world->scenario.job.lenient;
    }
}

static struct node_tokens *tokens_of(struct world *world, const char *host)
{
    return &world->checks
                ->tokens[scenario_find_node(&world->scenario, host) - world->scenario.nodes];
}

/* What an RM's reply, or the core's answer, says in the terms of an allocate response. */
static struct allocate_response news_of(struct world *world, const struct message *reply)
{
    struct allocate_response news = {0};
    struct register_response registration = {0};
    bool decoded = true;
    if (reply->outcome.exception != NULL) {
        return news;
    }
    if (reply->method == METHOD_ALLOCATE) {
        decoded = codec_decode_allocate_response(&world->scratch, reply->outcome.result, &news);
    } else if (reply->method == METHOD_REGISTER) {
        decoded =
            codec_decode_register_response(&world->scratch, reply->outcome.result, &registration);
        news.previous_containers = registration.previous_containers;
        news.nm_tokens = registration.previous_nm_tokens;
    }
    if (!decoded) {
        world_fail(world, "the response to %s is malformed", method_name(reply->method));
        return (struct allocate_response){0};
    }
    return news;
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
static void note_stray_call(struct world *world, int subcluster)
{
    struct checks *checks = world->checks;
    int last = checks->lines[subcluster].replies;
    for (size_t i = 0; i < checks->stories.count; i++) {
        struct story *story = &checks->stories.items[i];
        story->overwritten |= story->subcluster == subcluster && story->reply == last;
    }
    for (int n = 0; n < world->scenario.node_count; n++) {
        checks->tokens[n].overwritten |=
            world->scenario.nodes[n].subcluster == subcluster && checks->tokens[n].reply == last;
    }
}

void checks_rm_answered(struct world *world, const struct message *reply)
{
    struct checks *checks = world->checks;
    struct line *line = &checks->lines[reply->subcluster];
    if (reply->method == METHOD_REGISTER) {
        line->tokens_repeat |= ++line->registrations > 1;
        checks->registration_lost |= outcome_is(&reply->outcome, EXCEPTION_INVALID_MASTER_REQUEST);
        line->registered_at = reply->outcome.exception ? line->registered_at : world->now;
    } else if (reply->method != METHOD_ALLOCATE) {
        return;
    } else if (reply->sent_at < line->registered_at) {
        note_stray_call(world, reply->subcluster);
    }
    line->replies += reply->method == METHOD_ALLOCATE;
    struct allocate_response news = news_of(world, reply);
    for (size_t i = 0; i < news.allocated.count; i++) {
        /* An RM whose ids clash must count past them, and no proxy can pass those on. Its asks
         * are being served, so guarantee 5 counts that as progress. */
        if (number_was_granted(checks, news.allocated.items[i].id.number)) {
            checks->served_at = world->now;
        }
        *ARRAY_PUSH(&world->arena, checks->stories) = (struct story){
            .id = news.allocated.items[i].id,
            .subcluster = reply->subcluster,
            .place = {scenario_find_node(&world->scenario, news.allocated.items[i].host),
                      news.allocated.items[i].priority},
            .inherited = checks->between_attempts,
            .reply = line->replies};
    }
    for (size_t i = 0; i < news.nm_tokens.count; i++) {
        struct node_tokens *tokens = tokens_of(world, news.nm_tokens.items[i].host);
        tokens->reported++;
        tokens->reply = reply->method == METHOD_ALLOCATE ? line->replies : -1;
    }
    for (size_t i = 0; i < news.completed.count; i++) {
        struct story *story = story_at(checks, reply->subcluster, news.completed.items[i].id);
        if (story != NULL) {
            story->reply = line->replies;
        }
    }
}

/* Home lists the containers that an attempt inherits, and issues their nodes' tokens, only in its
 * one answer to the registration. If that is lost, no proxy can fetch them again. */
static bool inheritance_is_lost(const struct world *world, int subcluster)
{
    return subcluster == world->scenario.home && world->scenario.keeps_containers &&
           world->attempt.number > 1 && world->checks->registration_lost;
}

/* The story of a container that reaches the AM, or NULL if it must not. */
static struct story *deliver(struct world *world, const struct container *container)
{
    int subcluster = scenario_find_node(&world->scenario, container->host)->subcluster;
    struct story *story = story_at(world->checks, subcluster, container->id);
    const char *name = trace_container(world, container->id);
    if (story == NULL || known_story(world->checks, container->id) != NULL) {
        world_fail(world, "guarantee 3: the AM gets %s %s", name, story ? "twice" : "from no RM");
        return NULL;
    }
    story->delivered = true;
    const struct node_tokens *tokens = tokens_of(world, container->host);
    if (tokens->delivered == 0 && !tokens->overwritten && !inheritance_is_lost(world, subcluster)) {
        world_fail(world, "guarantee 3: the AM gets %s without an NM token", name);
    }
    return story;
}

static void check_completion(struct world *world, struct container_id id)
{
    struct story *story = known_story(world->checks, id);
    const char *name = trace_container(world, id);
    if (story == NULL) {
        /* Home tells any attempt that keeps containers of the ends of earlier ones'. */
        story = story_at(world->checks, world->scenario.home, id);
        story = story && story->inherited && world->scenario.keeps_containers ? story : NULL;
    }
    if (story == NULL) {
        world_fail(world, "guarantee 2: the AM hears that %s, which it never got, has ended", name);
    } else if (story->completion_delivered || lives(world, story)) {
        world_fail(world, "guarantee 3: the AM hears %s that %s has ended",
                   story->completion_delivered ? "twice" : "wrongly", name);
    } else {
        story->completion_delivered = true;
    }
}

void containers_check_answer(struct world *world, const struct message *answer)
{
    struct allocate_response news = news_of(world, answer);
    for (size_t i = 0; i < news.nm_tokens.count; i++) {
        tokens_of(world, news.nm_tokens.items[i].host)->delivered++;
    }
    for (size_t i = 0; i < news.previous_containers.count; i++) {
        const struct story *story = deliver(world, &news.previous_containers.items[i]);
        if (story != NULL && !(story->inherited && world->scenario.keeps_containers)) {
            world_fail(world, "guarantee 2: the AM inherits %s, which is not to be kept",
                       trace_container(world, story->id));
        }
    }
    for (size_t i = 0; i < news.allocated.count; i++) {
        const struct container *container = &news.allocated.items[i];
        struct story *story = deliver(world, container);
        if (story != NULL) {
            story->launched = true;
        }
        check_no_surplus(world, container, scenario_find_node(&world->scenario, container->host));
        placement_check_grant(world, container);
        world->checks->served_at = world->now;
    }
    for (size_t i = 0; i < news.completed.count; i++) {
        check_completion(world, news.completed.items[i].id);
    }
    if (news.allocated.count + news.previous_containers.count > 0) {
        placement_check_rules(world);
    }
}

void checks_launch_failed(struct world *world, struct container_id id)
{
    known_story(world->checks, id)->launch_failed = true;
}

static void check_live_container(struct world *world, int subcluster, struct container_id id)
{
    const struct story *story = story_at(world->checks, subcluster, id);
    bool unknowable = story && (story->overwritten ||
                                (story->inherited && inheritance_is_lost(world, subcluster)));
    if (story == NULL || !(story->delivered || unknowable)) {
        world_fail(world, "guarantee 2: %s of sc%d is neither delivered nor released",
                   trace_container(world, id), subcluster);
    } else if (story->released) {
        world_fail(world, "guarantee 6: the AM's release of %s is lost",
                   trace_container(world, id));
    }
}

/* An RM that issues a node's token again may have lost the first, or sent the same bytes. */
static void check_tokens(struct world *world, const struct node *node)
{
    const struct node_tokens *tokens = tokens_of(world, node->host.name);
    if (world->checks->lines[node->subcluster].tokens_repeat
            ? tokens->delivered > tokens->reported
            : tokens->delivered != tokens->reported) {
        world_fail(world, "guarantee 3: the AM gets %d of the %d NM tokens for %s",
                   tokens->delivered, tokens->reported, node->host.name);
    }
}

void containers_check_settled(struct world *world)
{
    const struct checks *checks = world->checks;
    for (int s = 0; s < world->scenario.rm_count; s++) {
        rm_container_array live =
            rm_containers(world->rms[s], world->attempt.application, &world->scratch);
        for (size_t i = 0; i < live.count; i++) {
            check_live_container(world, s, live.items[i].id);
        }
    }
    /* A restarted RM never reports the end of a container that no node has started. */
    for (size_t i = 0; i < checks->stories.count; i++) {
        const struct story *story = &checks->stories.items[i];
        if (story->delivered && story->launched && !story->launch_failed && !story->overwritten &&
            !story->completion_delivered && !lives(world, story)) {
            world_fail(world, "guarantee 3: the AM never hears that %s has ended",
                       trace_container(world, story->id));
        }
    }
    for (int n = 0; n < world->scenario.node_count; n++) {
        check_tokens(world, &world->scenario.nodes[n]);
    }
    struct token newest =
        rm_am_token(world->rms[world->scenario.home], world->attempt.application, &world->scratch);
    if (!bytes_equal(newest.identifier, world->am_token.identifier)) {
        world_fail(world, "guarantee 3: the AM never gets its rolled token");
    }
}

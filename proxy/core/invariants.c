#undef NDEBUG
#include "proxy/core/invariants.h"

#include <assert.h>

#include "proxy/core/state/state.h"

/* The sums that a demand keeps are those of its rows. Returns how many grants are reserved. */
static int64_t assert_demand(const struct demand *demand)
{
    size_t rows = 0;
    int64_t need = 0;
    int64_t reserved = 0;
    for (const struct key *key = demand->keys; key != NULL; key = key->hh.next) {
        assert((key->placed != NULL) == demand->is_placed);
        int64_t located = 0;
        FOR_EACH_ROW (row, key) {
            assert(row->key == key && row->reserved >= 0 && row->reserved <= row->want);
            located += row_is_any(row) ? 0 : row_need(row);
            rows++;
        }
        assert(located == key->located);
        need += row_need(key->any);
        reserved += key->any->reserved;
    }
    assert(rows == demand->row_count && need == demand->need);
    return reserved;
}

/* The shares are never more than a key needs, unless each RM is asked for all. */
static void assert_shares(const struct ledger *ledger, const struct policy *policy)
{
    for (const struct key *key = ledger->demand.keys; key != NULL; key = key->hh.next) {
        int64_t pending = 0;
        FOR_EACH_SUBCLUSTER (s, key->with_shares) {
            const struct share *share = key_share(key, s);
            assert(share->local >= 0 && share->weighted >= 0 && share->granted >= 0);
            assert(share->extra == 0 || key->changed || share_asked(share) <= row_need(key->any));
            pending += share_pending(share);
        }
        bool is_split =
            policy != NULL && !policy_copies_counts(policy) && ledger_followed_hash(ledger) != 0;
        assert(!is_split || key->changed || pending <= row_need(key->any));
    }
}

/* A grant is reserved exactly while it is on its way to the AM, and one that the AM is not to see
 * is being released. Returns how many are on their way. */
static int64_t assert_grants(const struct application *application)
{
    int64_t undelivered = 0;
    for (const struct grant *grant = application->grants.table; grant; grant = grant->hh.next) {
        bool is_undelivered = grant->state == GRANT_UNDELIVERED;
        bool is_unwanted = grant->state == GRANT_SURPLUS || grant->state == GRANT_DISOWNED;
        assert(subcluster_in(grant->id.subcluster, application->linked));
        assert(is_undelivered == (grant->reservation.key != NULL));
        assert(is_undelivered == (grant->container != NULL));
        assert(!is_unwanted || grant->release != RELEASE_NONE);
        undelivered += is_undelivered;
    }
    return undelivered;
}

static void assert_links(const struct application *application)
{
    FOR_EACH_SUBCLUSTER (s, application->linked) {
        const struct link *link = application->links[s];
        assert(link->subcluster == s);
        if (state_is_home(application, link)) {
            assert(link->state != LINK_SUBMITTING && !link_is_lost(link));
        } else if (link->state == LINK_REGISTERING || link->state == LINK_READY) {
            assert(link->token.current.identifier.size > 0);
        }
    }
}

void invariants_assert(const struct application *application)
{
    const struct attempt *attempt = &application->attempt;
    const struct waiting_call *waiting = &application->waiting;
    assert(attempt->phase != PHASE_RUNNING || attempt->user != NULL);
    assert(!attempt->resumed || attempt->adopted);
    assert(waiting->deferred.size == 0 || waiting_call_is(waiting, METHOD_ALLOCATE));
    assert((waiting->awaited & ~application->linked) == 0);
    assert_links(application);
    assert_shares(&application->ledger, application->selection.policy);
    int64_t reserved =
        assert_demand(&application->ledger.demand) + assert_demand(&application->placed.demand);
    int64_t undelivered = assert_grants(application);
    assert(reserved == undelivered);
}

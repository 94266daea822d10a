/* A machine list, as it is. */
#include "proxy/config/machine_list.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/fuzz.h"

void fuzz_machines(struct arena *arena, struct bytes input)
{
    files_add("machines.csv", input);
    struct subcluster_names names = {0};
    struct error error = {0};
    subcluster_number(&names, "sc0", &error);
    struct topology *topology = machine_list_load(
        "machines.csv", &(struct machine_list_basis){.names = &names, .members = 1}, &error);
    fuzz_verdict(topology != NULL, &error);
    if (topology == NULL) {
        FUZZ_ASSERT(names.count == 1);
    } else {
        string_array hosts = topology_hosts(topology, arena);
        for (size_t i = 0; i < hosts.count; i++) {
            FUZZ_ASSERT(topology_locate(topology, hosts.items[i]).owners != 0);
        }
        topology_destroy(topology);
    }
    subcluster_names_free(&names);
}

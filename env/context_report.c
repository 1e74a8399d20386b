/* The keys of a context's report. */
#include "env/context.h"

#define KEY(name, member, kind, text) FIELD_OF(spargo_context, member, #name, kind, .help = (text))
#define OWN(name, kind, text) KEY(name, name, kind, text)
#define PROPERTY(name, kind, text) KEY(name, properties.name, kind, text)

const struct field context_fields[] = {
    OWN(rank, FIELD_INTEGER, "This rank's number in the context."),
    OWN(ranks, FIELD_INTEGER, "How many ranks the context has."),
    OWN(host, FIELD_TEXT, "The name of this rank's host."),
    KEY(backend, backend_name, FIELD_TEXT, "cpu or cuda."),
    OWN(backend_reason, FIELD_TEXT, "Why that backend."),
    OWN(device, FIELD_INTEGER, "The device's number on this rank; 0 on the CPU."),
    PROPERTY(name, FIELD_TEXT, "The device's name."),
    PROPERTY(uuid, FIELD_TEXT, "The GPU's UUID, as nvidia-smi writes it."),
    PROPERTY(compute_capability, FIELD_INTEGER, "90 stands for 9.0."),
    PROPERTY(warp_size, FIELD_INTEGER, "Threads in a warp; 1 on the CPU."),
    PROPERTY(multiprocessors, FIELD_INTEGER, "The GPU's multiprocessors, or the cores in reach."),
    PROPERTY(threads_per_multiprocessor, FIELD_INTEGER, "The most that are resident at once."),
    PROPERTY(registers_per_block, FIELD_INTEGER, "The most 32-bit registers that a block can use."),
    PROPERTY(memory_clock_khz, FIELD_INTEGER, "The peak clock of the GPU's memory."),
    PROPERTY(memory_bus_bits, FIELD_INTEGER, "The width of the GPU's memory bus."),
    OWN(peak_bandwidth_gb_s, FIELD_REAL, "2 x clock x width; 0 on the CPU, where it is unknown."),
    PROPERTY(unified_addressing, FIELD_FLAG, "Whether host and device share one address space."),
    OWN(shared_with, FIELD_TEXT, "The context's other ranks on this GPU, joined by commas."),
    OWN(solves_on, FIELD_INTEGER, "The rank that sets up and solves for this one's rows."),
    OWN(threads, FIELD_INTEGER, "The CPU threads that this rank uses."),
    OWN(halo_transport, FIELD_TEXT,
        "How halos travel in an iteration: direct, host staging or nccl."),
    OWN(halo_transport_reason, FIELD_TEXT, "Why that transport."),
    OWN(live_bytes, FIELD_INTEGER, "Backend memory in use."),
    OWN(peak_bytes, FIELD_INTEGER, "The most backend memory that has been in use."),
    OWN(host_bytes, FIELD_INTEGER, "Host and pinned memory in use."),
    {.key = NULL}};

/* Calls HSA itself, through AMD's headers, for what no runtime shows. */
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) \
  ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define HSA(call) REQUIRE(hsa_##call == HSA_STATUS_SUCCESS)

static hsa_agent_t agents[2], no_agent = {999};
static hsa_amd_memory_pool_t device_pool;

static hsa_status_t note_agent(hsa_agent_t agent, void *unused) {
  hsa_device_type_t type;
  HSA(agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  agents[type] = agent;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t note_first_pool(hsa_amd_memory_pool_t pool, void *unused) {
  device_pool = pool;
  return HSA_STATUS_INFO_BREAK;
}

static hsa_signal_t signal_of(hsa_signal_value_t value) {
  hsa_signal_t signal;
  HSA(signal_create(value, 0, NULL, &signal));
  return signal;
}

static hsa_signal_value_t await_zero(hsa_signal_t signal, uint64_t limit) {
  return hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, limit, HSA_WAIT_STATE_BLOCKED);
}

static void submit(hsa_queue_t *queue, const void *packet, uint32_t header) {
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  uint32_t *slot = (uint32_t *)queue->base_address + 16 * (index % queue->size);
  memcpy(slot + 1, (const uint32_t *)packet + 1, 60);
  __atomic_store_n(slot, header, __ATOMIC_RELEASE);
  hsa_signal_store_screlease(queue->doorbell_signal, index);
}

/* Each barrier waits for the one before, on the other queue. */
static void barriers(void) {
  hsa_queue_t *queues[2];
  for (int i = 0; i < 2; i++) HSA(queue_create(agents[1], 64, 0, NULL, NULL, 0, 0, &queues[i]));
  hsa_signal_t flags = signal_of(1), never = signal_of(1), steps[3];
  for (int i = 0; i < 3; i++) steps[i] = signal_of(1);
  hsa_amd_barrier_value_packet_t masked = {
      .signal = flags, .value = 4, .mask = 6, .cond = HSA_SIGNAL_CONDITION_EQ, .completion_signal = steps[0]};
  hsa_barrier_or_packet_t any = {.dep_signal = {never, {0}, steps[0]}, .completion_signal = steps[1]};
  hsa_barrier_and_packet_t all = {.dep_signal = {steps[0], steps[1]}, .completion_signal = steps[2]};
  submit(queues[1], &masked, HSA_AMD_PACKET_TYPE_BARRIER_VALUE << 16);
  submit(queues[0], &any, HSA_PACKET_TYPE_BARRIER_OR);
  submit(queues[1], &all, HSA_PACKET_TYPE_BARRIER_AND);
  REQUIRE(await_zero(steps[0], 1000000) == 1 && hsa_signal_load_relaxed(steps[1]) == 1);
  /* A store that goes past the library is noticed too. */
  __atomic_store_n(&((amd_signal_t *)flags.handle)->value, 5, __ATOMIC_RELEASE);
  REQUIRE(await_zero(steps[2], UINT64_MAX) == 0 && hsa_queue_load_read_index_scacquire(queues[1]) == 2);
}

static bool count_down(hsa_signal_value_t value, void *signal) {
  hsa_signal_subtract_relaxed(*(hsa_signal_t *)signal, 1);
  return value > 1;
}

/* A handler releases the first copy, and the second may not overtake it. */
static void copies(void) {
  static hsa_signal_t gate;
  static int host[4] = {1, 2, 3, 4};
  int *device, back[4];
  hsa_signal_t done = signal_of(2);
  gate = signal_of(3);
  HSA(amd_memory_pool_allocate(device_pool, sizeof host, 0, (void **)&device));
  HSA(amd_memory_fill(device, 9, 4));
  HSA(amd_memory_async_copy(device, agents[1], host, agents[0], 12, 1, &gate, done));
  HSA(amd_memory_async_copy(device, agents[1], host + 3, agents[0], 4, 0, NULL, done));
  REQUIRE(hsa_signal_load_scacquire(done) == 2);
  HSA(amd_signal_async_handler(gate, HSA_SIGNAL_CONDITION_GTE, 1, count_down, &gate));

  hsa_signal_t either[] = {signal_of(1), done};
  hsa_signal_condition_t conditions[] = {HSA_SIGNAL_CONDITION_EQ, HSA_SIGNAL_CONDITION_LT};
  hsa_signal_value_t operands[] = {0, 1};
  REQUIRE(hsa_amd_signal_wait_any(2, either, conditions, operands, UINT64_MAX, 0, NULL) == 1);
  HSA(memory_copy(back, device, sizeof back));
  REQUIRE(back[0] == 4 && back[1] == 2 && back[2] == 3 && back[3] == 9);

  hsa_amd_pointer_info_t info = {.size = sizeof info};
  HSA(amd_pointer_info(device + 2, &info, NULL, NULL, NULL));
  REQUIRE(info.type == HSA_EXT_POINTER_TYPE_HSA && info.agentBaseAddress == device);
  REQUIRE(info.sizeInBytes == sizeof host && info.agentOwner.handle == agents[1].handle);
  HSA(amd_pointer_info(host, &info, NULL, NULL, NULL));
  REQUIRE(info.type == HSA_EXT_POINTER_TYPE_UNKNOWN);
}

#define REFUSED(status, call) REQUIRE(hsa_##call == HSA_STATUS_ERROR_##status)

/* The attribute holds this value, and nothing is written past its type. */
#define HOLDS(getter, object, attribute, type, ...)                          \
  do {                                                                       \
    const struct { type value; char after[8]; } wanted = {__VA_ARGS__, "unused"}; \
    struct { type value; char after[8]; } got = {.after = "unused"};         \
    HSA(getter(object, (int)attribute, &got.value));                         \
    REQUIRE(!memcmp(&got.value, &wanted.value, sizeof(type)) && !strcmp(got.after, "unused")); \
  } while (0)

/* The attribute is known, and fills exactly the type that the header gives it. */
#define FILLS(type, getter, ...)                                              \
  do {                                                                        \
    _Alignas(8) unsigned char zeros[sizeof(type) + 8] = {0}, ones[sizeof zeros]; \
    memset(ones, 0xa5, sizeof ones);                                          \
    HSA(getter(__VA_ARGS__, zeros));                                          \
    HSA(getter(__VA_ARGS__, ones));                                           \
    for (size_t i = 0; i < sizeof zeros; i++) REQUIRE((zeros[i] == ones[i]) == (i < sizeof(type))); \
  } while (0)
#define SYSTEM(name, type) FILLS(type, system_get_info, HSA_##name)
#define AGENT(name, type) FILLS(type, agent_get_info, agents[1], HSA_AGENT_INFO_##name)
#define AMD(name, type) FILLS(type, agent_get_info, agents[1], (int)HSA_AMD_AGENT_INFO_##name)
#define ISA(name, type) FILLS(type, isa_get_info_alt, isa, HSA_ISA_INFO_##name)
#define POOL(name, type) FILLS(type, amd_memory_pool_get_info, device_pool, HSA_AMD_MEMORY_POOL_INFO_##name)

static void sizes(hsa_isa_t isa) {
  SYSTEM(SYSTEM_INFO_VERSION_MAJOR, uint16_t); SYSTEM(SYSTEM_INFO_VERSION_MINOR, uint16_t);
  SYSTEM(SYSTEM_INFO_TIMESTAMP_FREQUENCY, uint64_t); SYSTEM(SYSTEM_INFO_SIGNAL_MAX_WAIT, uint64_t);
  SYSTEM(SYSTEM_INFO_ENDIANNESS, hsa_endianness_t); SYSTEM(SYSTEM_INFO_MACHINE_MODEL, hsa_machine_model_t);
  SYSTEM(SYSTEM_INFO_EXTENSIONS, uint8_t[128]); SYSTEM(AMD_SYSTEM_INFO_BUILD_VERSION, char *);
  SYSTEM(AMD_SYSTEM_INFO_SVM_SUPPORTED, bool); SYSTEM(AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT, bool);

  AGENT(NAME, char[64]); AGENT(VENDOR_NAME, char[64]); AGENT(FEATURE, hsa_agent_feature_t);
  AGENT(MACHINE_MODEL, hsa_machine_model_t); AGENT(PROFILE, hsa_profile_t); AGENT(FAST_F16_OPERATION, bool);
  AGENT(WAVEFRONT_SIZE, uint32_t); AGENT(WORKGROUP_MAX_DIM, uint16_t[3]); AGENT(WORKGROUP_MAX_SIZE, uint32_t);
  AGENT(GRID_MAX_DIM, hsa_dim3_t); AGENT(GRID_MAX_SIZE, uint32_t); AGENT(FBARRIER_MAX_SIZE, uint32_t);
  AGENT(QUEUES_MAX, uint32_t); AGENT(QUEUE_MIN_SIZE, uint32_t); AGENT(QUEUE_MAX_SIZE, uint32_t);
  AGENT(QUEUE_TYPE, hsa_queue_type32_t); AGENT(NODE, uint32_t); AGENT(DEVICE, hsa_device_type_t);
  AGENT(CACHE_SIZE, uint32_t[4]); AGENT(ISA, hsa_isa_t); AGENT(EXTENSIONS, uint8_t[128]);
  AGENT(VERSION_MAJOR, uint16_t); AGENT(VERSION_MINOR, uint16_t);

  AMD(CHIP_ID, uint32_t); AMD(CACHELINE_SIZE, uint32_t); AMD(COMPUTE_UNIT_COUNT, uint32_t);
  AMD(MAX_CLOCK_FREQUENCY, uint32_t); AMD(DRIVER_NODE_ID, uint32_t); AMD(BDFID, uint32_t);
  AMD(MEMORY_WIDTH, uint32_t); AMD(MEMORY_MAX_FREQUENCY, uint32_t); AMD(PRODUCT_NAME, char[64]);
  AMD(MAX_WAVES_PER_CU, uint32_t); AMD(NUM_SIMDS_PER_CU, uint32_t); AMD(NUM_SHADER_ENGINES, uint32_t);
  AMD(NUM_SHADER_ARRAYS_PER_SE, uint32_t); AMD(HDP_FLUSH, hsa_amd_hdp_flush_t); AMD(DOMAIN, uint32_t);
  AMD(COOPERATIVE_QUEUES, bool); AMD(UUID, char[21]); AMD(ASIC_REVISION, uint32_t);
  AMD(SVM_DIRECT_HOST_ACCESS, bool); AMD(COOPERATIVE_COMPUTE_UNIT_COUNT, uint32_t);

  ISA(NAME_LENGTH, uint32_t); ISA(MACHINE_MODELS, bool[2]); ISA(PROFILES, bool[2]);
  ISA(BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES, bool[3]); ISA(FAST_F16_OPERATION, bool);
  ISA(WORKGROUP_MAX_DIM, uint16_t[3]); ISA(GRID_MAX_DIM, hsa_dim3_t); ISA(FBARRIER_MAX_SIZE, uint32_t);

  POOL(SEGMENT, hsa_amd_segment_t); POOL(GLOBAL_FLAGS, uint32_t); POOL(SIZE, size_t);
  POOL(RUNTIME_ALLOC_ALLOWED, bool); POOL(RUNTIME_ALLOC_GRANULE, size_t); POOL(RUNTIME_ALLOC_ALIGNMENT, size_t);
  POOL(ACCESSIBLE_BY_ALL, bool); POOL(ALLOC_MAX_SIZE, size_t);
}

static void attributes(void) {
  typedef bool three[3];
  typedef char uuid[7];
  hsa_isa_t isa;
  HSA(agent_get_info(agents[1], HSA_AGENT_INFO_ISA, &isa));
  sizes(isa);
  HOLDS(agent_get_info, agents[1], HSA_AGENT_INFO_BASE_PROFILE_DEFAULT_FLOAT_ROUNDING_MODES, uint32_t,
        HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR);
  HOLDS(agent_get_info, agents[1], HSA_AGENT_INFO_DEFAULT_FLOAT_ROUNDING_MODE, hsa_default_float_rounding_mode_t,
        HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR);
  HOLDS(agent_get_info, agents[1], HSA_AMD_AGENT_INFO_MAX_ADDRESS_WATCH_POINTS, uint32_t, 4);
  HOLDS(agent_get_info, agents[0], HSA_AMD_AGENT_INFO_UUID, uuid, "CPU-XX");
  HOLDS(isa_get_info_alt, isa, HSA_ISA_INFO_DEFAULT_FLOAT_ROUNDING_MODES, three, {[HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR] = true});
  HOLDS(isa_get_info_alt, isa, HSA_ISA_INFO_WORKGROUP_MAX_SIZE, uint32_t, 1024);
  HOLDS(isa_get_info_alt, isa, HSA_ISA_INFO_GRID_MAX_SIZE, uint64_t, UINT64_MAX);
  HOLDS(region_get_info, (hsa_region_t){device_pool.handle}, HSA_AMD_REGION_INFO_HOST_ACCESSIBLE, bool, false);
}

static void refusals(void) {
  int words[2];
  void *pinned;
  const char *text;
  hsa_queue_t *queue;
  hsa_executable_t executable;
  hsa_amd_pointer_info_t info = {.size = sizeof info};
  const hsa_code_object_reader_t no_reader = {999};
  REFUSED(INVALID_QUEUE_CREATION, queue_create(agents[0], 64, 0, NULL, NULL, 0, 0, &queue));
  REFUSED(INVALID_ARGUMENT, queue_create(agents[1], 64, 8, NULL, NULL, 0, 0, &queue));
  REFUSED(INVALID_ARGUMENT, queue_destroy(NULL));
  REFUSED(INVALID_ARGUMENT, signal_destroy((hsa_signal_t){0}));
  REFUSED(INVALID_ARGUMENT, amd_memory_fill((char *)words + 1, 0, 1));
  REFUSED(INVALID_ARGUMENT, amd_memory_lock(words, 0, NULL, 0, &pinned));
  REFUSED(INVALID_ARGUMENT, amd_agents_allow_access(0, agents, NULL, words));
  REFUSED(INVALID_ARGUMENT, amd_pointer_info(NULL, &info, NULL, NULL, NULL));
  REFUSED(INVALID_ARGUMENT, amd_memory_async_copy(words, agents[0], words + 1, agents[0], 4, 0, NULL, (hsa_signal_t){0}));
  REFUSED(INVALID_CODE_OBJECT_READER, code_object_reader_destroy(no_reader));
  HSA(executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
  REFUSED(INVALID_CODE_OBJECT_READER, executable_load_agent_code_object(executable, agents[1], no_reader, NULL, NULL));
  for (int code = HSA_STATUS_ERROR; code <= HSA_STATUS_ERROR_FATAL; code++) {
    bool is_status = code <= HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL || code >= HSA_STATUS_ERROR_INVALID_FILE;
    REQUIRE((hsa_status_string(code, &text) == HSA_STATUS_SUCCESS) == is_status);
  }
  HSA(status_string((int)HSA_EXT_STATUS_ERROR_SAMPLER_DESCRIPTOR_UNSUPPORTED, &text));

  bool has;
  uint64_t times[2];
  hsa_signal_t signal;
  REFUSED(INVALID_ARGUMENT, system_extension_supported(99, 1, 0, &has));
  REFUSED(INVALID_ARGUMENT, agent_extension_supported(99, agents[1], 1, 0, &has));
  REFUSED(INVALID_ARGUMENT, executable_create_alt(2, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
  REFUSED(INVALID_ARGUMENT, signal_create(0, 1, NULL, &signal));
  REFUSED(INVALID_AGENT, amd_profiling_get_dispatch_time(no_agent, signal_of(0), (void *)times));
  REFUSED(INVALID_ARGUMENT, queue_create(agents[1], 64, 3, NULL, NULL, 0, 0, &queue));
  HSA(queue_create(agents[1], 64, HSA_QUEUE_TYPE_SINGLE, NULL, NULL, 0, 0, &queue));
  REFUSED(INVALID_ARGUMENT, amd_queue_set_priority(queue, HSA_AMD_QUEUE_PRIORITY_HIGH + 1));
  HSA(queue_destroy(queue));
  REFUSED(INVALID_QUEUE, amd_profiling_set_profiler_enabled(queue, 1));
}

/* Host memory is the runtime's business only while it is pinned, and a GPU's is never the CPU's. */
static void reach(void) {
  int words[2] = {0}, *device;
  void *pinned;
  REFUSED(INVALID_ARGUMENT, amd_memory_lock(words, sizeof words, NULL, 0, NULL));
  REFUSED(INVALID_AGENT, amd_memory_lock(words, sizeof words, &no_agent, 1, &pinned));
  REFUSED(INVALID_MEMORY_POOL, amd_memory_lock_to_pool(words, sizeof words, NULL, 0, device_pool, 0, &pinned));
  REFUSED(INVALID_ARGUMENT, amd_agents_allow_access(1, &agents[1], NULL, words));
  REFUSED(INVALID_ALLOCATION, amd_memory_fill(words, 7, 2));
  HSA(amd_memory_lock(words, sizeof words, &agents[1], 1, &pinned));
  HSA(amd_agents_allow_access(1, &agents[1], NULL, words));
  HSA(amd_memory_fill(pinned, 7, 2));
  REQUIRE(words[1] == 7);
  HSA(amd_memory_unlock(words));

  HSA(amd_memory_pool_allocate(device_pool, sizeof words, 0, (void **)&device));
  REFUSED(INVALID_ARGUMENT, memory_assign_agent(device, agents[1], HSA_ACCESS_PERMISSION_RW + 1));
  REFUSED(INVALID_ARGUMENT, amd_agents_allow_access(2, agents, NULL, device + 1));
}

int main(void) {
  void *memory;
  HSA(init());
  HSA(iterate_agents(note_agent, NULL));
  hsa_amd_agent_iterate_memory_pools(agents[1], note_first_pool, NULL);
  barriers();
  copies();
  attributes();
  refusals();
  reach();
  REFUSED(INVALID_ALLOCATION, amd_memory_pool_allocate(device_pool, 1ul << 40, 0, &memory));
  REQUIRE(hsa_amd_ipc_memory_detach(agents) == HSA_STATUS_ERROR);
  HSA(shut_down());
  REFUSED(NOT_INITIALIZED, shut_down());
  REFUSED(NOT_INITIALIZED, amd_memory_pool_allocate(device_pool, 64, 0, &memory));
}

//! What a process's GPUs hold, from the library's handles.

use std::ptr;

use gpu::{
    Agent, AgentId, Architecture, CodeObject, CodeObjectId, CodeSource, Dispatch, DispatchId,
    FenceScope, Queue, QueueId, Result, Wave, WaveId,
};

use crate::api::{self, Handle, List};
use crate::device::Process;
use crate::log;

impl Process {
    /// Describes each object of a list that `describe` has a use for, in the order of their handles.
    pub fn describe_all<T>(
        &self,
        list: List,
        describe: fn(&Self, Handle) -> Result<Option<T>>,
    ) -> Result<Vec<T>> {
        let mut handles = self.handles(list)?;
        handles.sort_unstable();
        let described = handles.into_iter().map(|handle| describe(self, handle));
        described.filter_map(Result::transpose).collect()
    }

    /// Asking for a list is what makes the library notice changes.
    pub fn handles(&self, list: List) -> Result<Vec<Handle>> {
        if !self.has_runtime {
            return Ok(Vec::new());
        }
        self.hold()?;
        // SAFETY: it is a list, and need not tell whether it has changed.
        unsafe {
            self.session.list(|count, handles| list(self.id, count, handles, ptr::null_mut()))
        }
    }

    /// An agent that the library cannot debug has no queues and no waves, and is left out.
    pub fn agent(&self, agent: Handle) -> Result<Option<Agent>> {
        let (session, query) = (&self.session, self.session.api.agent_get_info);
        if session.get::<u32>(query, agent, api::AGENT_INFO_STATE)? != api::AGENT_STATE_SUPPORTED {
            return Ok(None);
        }
        // SAFETY: it is a string.
        let name = unsafe { session.text(query, agent, api::AGENT_INFO_NAME) }?;
        let cores: usize = session.get(query, agent, api::AGENT_INFO_EXECUTION_UNIT_COUNT)?;
        let waves: usize =
            session.get(query, agent, api::AGENT_INFO_MAX_WAVES_PER_EXECUTION_UNIT)?;
        let domain: u16 = session.get(query, agent, api::AGENT_INFO_PCI_DOMAIN)?;
        let slot: u16 = session.get(query, agent, api::AGENT_INFO_PCI_SLOT)?;
        let set = self.instruction_set(query, agent, api::AGENT_INFO_ARCHITECTURE)?;
        Ok(Some(Agent {
            id: AgentId(agent),
            name: name.to_string_lossy().into(),
            architecture: set.name().into(),
            driver_id: session.get(query, agent, api::AGENT_INFO_OS_ID)?,
            cores: cores as u32,
            wave_slots: cores.saturating_mul(waves) as u32,
            location: (slot != 0).then(|| {
                format!("{domain:04x}:{:02x}:{:02x}.{}", slot >> 8, slot >> 3 & 31, slot & 7)
            }),
        }))
    }

    /// The queues of copy engines run no kernels, and are left out.
    pub fn queue(&self, queue: Handle) -> Result<Option<Queue>> {
        let (session, query) = (&self.session, self.session.api.queue_get_info);
        if session.get::<u32>(query, queue, api::QUEUE_INFO_TYPE)? != api::OS_QUEUE_TYPE_HSA_AQL {
            return Ok(None);
        }
        let (mut read_index, mut write_index, mut size) = (0, 0, 0);
        let packets = session.api.queue_packet_list;
        // SAFETY: it writes the three numbers, and is not asked for the packets.
        session.check(unsafe {
            packets(queue, &mut read_index, &mut write_index, &mut size, ptr::null_mut())
        })?;
        Ok(Some(Queue {
            id: QueueId(queue),
            agent: AgentId(session.get(query, queue, api::QUEUE_INFO_AGENT)?),
            address: session.get(query, queue, api::QUEUE_INFO_ADDRESS)?,
            size: session.get(query, queue, api::QUEUE_INFO_SIZE)?,
            driver_id: session.get(query, queue, api::QUEUE_INFO_OS_ID)?,
            read_index,
            write_index,
        }))
    }

    pub fn dispatch(&self, dispatch: Handle) -> Result<Option<Dispatch>> {
        let (session, query) = (&self.session, self.session.api.dispatch_get_info);
        let fence = |which| {
            session.get(query, dispatch, which).map(|scope| match scope {
                api::DISPATCH_FENCE_SCOPE_NONE => FenceScope::None,
                api::DISPATCH_FENCE_SCOPE_AGENT => FenceScope::Agent,
                _ => FenceScope::System,
            })
        };
        let barrier: u32 = session.get(query, dispatch, api::DISPATCH_INFO_BARRIER)?;
        Ok(Some(Dispatch {
            id: DispatchId(dispatch),
            queue: QueueId(session.get(query, dispatch, api::DISPATCH_INFO_QUEUE)?),
            grid: session.get(query, dispatch, api::DISPATCH_INFO_GRID_SIZES)?,
            workgroup: session.get(query, dispatch, api::DISPATCH_INFO_WORKGROUP_SIZES)?,
            entry: session.get(query, dispatch, api::DISPATCH_INFO_KERNEL_CODE_ENTRY_ADDRESS)?,
            packet: session.get(query, dispatch, api::DISPATCH_INFO_OS_QUEUE_PACKET_ID)?,
            has_barrier: barrier == api::DISPATCH_BARRIER_PRESENT,
            acquire: fence(api::DISPATCH_INFO_ACQUIRE_FENCE)?,
            release: fence(api::DISPATCH_INFO_RELEASE_FENCE)?,
        }))
    }

    pub fn code_object(&self, object: Handle) -> Result<Option<CodeObject>> {
        let (session, query) = (&self.session, self.session.api.code_object_get_info);
        // SAFETY: it is a string.
        let uri = unsafe { session.text(query, object, api::CODE_OBJECT_INFO_URI_NAME) }?;
        let load_bias = session.get(query, object, api::CODE_OBJECT_INFO_LOAD_ADDRESS)?;
        let source = CodeSource::from_uri(uri.as_bytes());
        if source.is_none() {
            log::warn(format!("Cannot find the GPU code object {}.", uri.to_string_lossy()));
        }
        Ok(source.map(|source| CodeObject { id: CodeObjectId(object), load_bias, source }))
    }

    /// A wave that started before the debugger came may not know its place.
    pub fn wave_facts(&self, wave: Handle) -> Result<Wave> {
        let (session, query) = (&self.session, self.session.api.wave_get_info);
        Ok(Wave {
            id: WaveId(wave),
            agent: AgentId(session.get(query, wave, api::WAVE_INFO_AGENT)?),
            queue: QueueId(session.get(query, wave, api::WAVE_INFO_QUEUE)?),
            dispatch: session.known(query, wave, api::WAVE_INFO_DISPATCH)?.map(DispatchId),
            workgroup: session.known(query, wave, api::WAVE_INFO_WORKGROUP_COORD)?,
            number_in_workgroup: session.known(
                query,
                wave,
                api::WAVE_INFO_WAVE_NUMBER_IN_WORKGROUP,
            )?,
            lanes: session.get::<usize>(query, wave, api::WAVE_INFO_LANE_COUNT)? as u32,
        })
    }
}

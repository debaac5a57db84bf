//! Runs call frame instructions to get the rules at one address.

use gimli::Reader as _;

use super::cfi::{Common, Description, counted};
use crate::{AddressSpace, Error, FileAddress, Reader, Result, dw};

const DW_CFA_LLVM_DEF_ASPACE_CFA: dw::DwCfa = dw::DwCfa(0x30);
const DW_CFA_LLVM_DEF_ASPACE_CFA_SF: dw::DwCfa = dw::DwCfa(0x31);
const MOST_REMEMBERED_STATES: usize = 64;
const MOST_RULES: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum CfaRule {
    #[default]
    Unknown,
    Register {
        number: u16,
        offset: i64,
        space: AddressSpace,
    },
    Expression(Vec<u8>),
}

/// Where the caller's value of a register is.
#[derive(Clone, Debug)]
pub(crate) enum Rule {
    Undefined,
    Same,
    /// In memory at this distance from the CFA.
    Offset(i64),
    /// It is the CFA plus this.
    ValueOffset(i64),
    Register(u16),
    Expression(Vec<u8>),
    ValueExpression(Vec<u8>),
    /// It is the CFA's bits from this one on.
    CfaBits(u8),
    /// In the caller's own pair of 32-bit registers that starts with this one.
    CallerPair(u16),
    /// In one lane of a GPU's vector.
    Lane(VectorHome, u8),
    /// In each lane of a GPU's vector that was active at the call.
    ActiveLane(VectorHome),
    /// It is a GPU's vector, of which perhaps only the lanes that were active have been saved.
    Vector {
        home: VectorHome,
        is_in_all: bool,
    },
}

/// Where a value for each lane of a wave is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum VectorHome {
    Register(u16),
    /// In each lane's stack, at this distance from the CFA.
    Stack(i32),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    pub cfa: CfaRule,
    pub registers: Vec<(u16, Rule)>,
    pub return_column: u16,
    pub is_signal: bool,
    /// Whether they are a guess from the code, which says nothing of other registers.
    pub is_guess: bool,
    /// The start of the code that they were given for.
    pub start: Option<FileAddress>,
}

impl Rules {
    pub(super) fn at(description: &Description, address: FileAddress) -> Result<Self> {
        let Description { common, range, instructions } = description;
        let Common { return_column, is_signal, .. } = *common;
        let mut initial =
            Self { return_column, is_signal, start: Some(range.start), ..Self::default() };
        initial.run(common, common.instructions, &Self::default(), FileAddress(u64::MAX))?;
        let mut rules = initial.clone();
        rules.run(common, *instructions, &initial, address)?;
        Ok(rules)
    }

    pub fn get(&self, number: u16) -> Option<&Rule> {
        self.registers.iter().find(|(register, _)| *register == number).map(|(_, rule)| rule)
    }

    pub fn set(&mut self, number: u16, rule: Rule) {
        self.registers.retain(|(register, _)| *register != number);
        self.registers.push((number, rule));
    }

    fn restore(&mut self, number: u16, initial: &Self) {
        self.registers.retain(|(register, _)| *register != number);
        self.registers.extend(initial.get(number).map(|rule| (number, rule.clone())));
    }

    /// Runs the instructions for the code from the start up to `goal`.
    fn run(
        &mut self,
        common: &Common,
        mut code: Reader,
        initial: &Self,
        goal: FileAddress,
    ) -> Result<()> {
        let (mut remembered, mut location) = (Vec::new(), self.start.map_or(0, |start| start.0));
        while !code.is_empty() && self.registers.len() < MOST_RULES {
            let byte = code.read_u8()?;
            let (instruction, operand) = match byte & 0xc0 {
                0 => (dw::DwCfa(byte), 0),
                high => (dw::DwCfa(high), byte & 0x3f),
            };
            let mut advance = 0u32;
            match instruction {
                dw::DW_CFA_nop => {}
                dw::DW_CFA_GNU_args_size => code.skip_leb128()?,
                dw::DW_CFA_set_loc => location = common.address(&mut code)?.0,
                dw::DW_CFA_advance_loc => advance = operand.into(),
                dw::DW_CFA_advance_loc1 => advance = code.read_u8()?.into(),
                dw::DW_CFA_advance_loc2 => advance = code.read_u16()?.into(),
                dw::DW_CFA_advance_loc4 => advance = code.read_u32()?,
                dw::DW_CFA_offset => {
                    self.set(operand.into(), Rule::Offset(common.unsigned(&mut code)?))
                }
                dw::DW_CFA_restore => self.restore(operand.into(), initial),
                dw::DW_CFA_restore_extended => self.restore(code.read_uleb128_u16()?, initial),
                dw::DW_CFA_remember_state if remembered.len() < MOST_REMEMBERED_STATES => {
                    remembered.push(self.clone());
                }
                dw::DW_CFA_restore_state => *self = remembered.pop().ok_or_else(malformed)?,
                _ => match self.cfa_rule(instruction, common, &mut code)? {
                    Some(rule) => self.cfa = rule,
                    None => {
                        let number = code.read_uleb128_u16()?;
                        self.set(number, register_rule(instruction, common, &mut code)?);
                    }
                },
            }
            location = location.saturating_add(common.code_factor.saturating_mul(advance.into()));
            if location > goal.0 {
                break;
            }
        }
        Ok(())
    }

    /// The new rule, if `instruction` is about the CFA.
    fn cfa_rule(
        &self,
        instruction: dw::DwCfa,
        common: &Common,
        code: &mut Reader,
    ) -> Result<Option<CfaRule>> {
        let (mut number, mut offset, mut space) = match self.cfa {
            CfaRule::Register { number, offset, space } => (number, offset, space),
            _ => Default::default(),
        };
        match instruction {
            dw::DW_CFA_def_cfa_expression => {
                return Ok(Some(CfaRule::Expression(counted(code)?.to_vec())));
            }
            // These change half of a rule that has a register and an offset.
            dw::DW_CFA_def_cfa_register
            | dw::DW_CFA_def_cfa_offset
            | dw::DW_CFA_def_cfa_offset_sf
                if matches!(self.cfa, CfaRule::Expression(_)) =>
            {
                return Err(malformed());
            }
            dw::DW_CFA_def_cfa_register => number = code.read_uleb128_u16()?,
            dw::DW_CFA_def_cfa_offset => offset = code.read_uleb128()? as i64,
            dw::DW_CFA_def_cfa_offset_sf => offset = common.signed(code)?,
            dw::DW_CFA_def_cfa | DW_CFA_LLVM_DEF_ASPACE_CFA => {
                (number, offset) = (code.read_uleb128_u16()?, code.read_uleb128()? as i64);
            }
            dw::DW_CFA_def_cfa_sf | DW_CFA_LLVM_DEF_ASPACE_CFA_SF => {
                (number, offset) = (code.read_uleb128_u16()?, common.signed(code)?);
            }
            _ => return Ok(None),
        }
        if matches!(instruction, DW_CFA_LLVM_DEF_ASPACE_CFA | DW_CFA_LLVM_DEF_ASPACE_CFA_SF) {
            space = AddressSpace(code.read_uleb128_u32()?);
        } else if matches!(instruction, dw::DW_CFA_def_cfa | dw::DW_CFA_def_cfa_sf) {
            space = AddressSpace::GLOBAL;
        }
        Ok(Some(CfaRule::Register { number, offset, space }))
    }
}

fn register_rule(instruction: dw::DwCfa, common: &Common, code: &mut Reader) -> Result<Rule> {
    Ok(match instruction {
        dw::DW_CFA_undefined => Rule::Undefined,
        dw::DW_CFA_same_value => Rule::Same,
        dw::DW_CFA_register => Rule::Register(code.read_uleb128_u16()?),
        dw::DW_CFA_offset_extended => Rule::Offset(common.unsigned(code)?),
        dw::DW_CFA_offset_extended_sf => Rule::Offset(common.signed(code)?),
        dw::DW_CFA_val_offset => Rule::ValueOffset(common.unsigned(code)?),
        dw::DW_CFA_val_offset_sf => Rule::ValueOffset(common.signed(code)?),
        dw::DW_CFA_expression => Rule::Expression(counted(code)?.to_vec()),
        dw::DW_CFA_val_expression => Rule::ValueExpression(counted(code)?.to_vec()),
        _ => return Err(malformed()),
    })
}

impl Common<'_> {
    fn unsigned(&self, code: &mut Reader) -> Result<i64> {
        Ok((code.read_uleb128()? as i64).wrapping_mul(self.data_factor))
    }

    fn signed(&self, code: &mut Reader) -> Result<i64> {
        Ok(code.read_sleb128()?.wrapping_mul(self.data_factor))
    }
}

fn malformed() -> Error {
    Error::dwarf("a call frame instruction is malformed")
}

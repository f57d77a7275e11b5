//! The grammar of attributes, and of the other words that qualify a function or a call.

use raddle_base::Result;

use super::{Parser, Scope};
use crate::attributes::{self, Attributes, Formal, Marks, Setting};

/// What a run of attributes holds beside [`Attributes`].
#[derive(Default)]
pub struct Extras {
    pub settings: Vec<Setting>,
    /// The numbers of the groups that it names.
    pub groups: smallvec::SmallVec<[u32; 4]>,
    pub is_kernel: bool,
}

impl<'a, S: Scope<'a>> Parser<'a, S> {
    /// A type and the attributes after it.
    #[inline]
    pub(super) fn formal(&mut self) -> Result<Formal> {
        let ty = self.ty()?;
        if !matches!(self.peek(), b'a'..=b'z' | b'"') {
            return Ok(Formal { ty, attributes: Attributes::default() });
        }
        let pointee = self.pointee;
        // clang puts this on most arguments, and mostly alone.
        if self.eat_word(b"noundef") && self.peek() == b'%' {
            return Ok(Formal { ty, attributes: Attributes::default() });
        }
        let mut attributes = self.attributes(&mut Extras::default())?;
        if attributes.marks.contains(Marks::BY_VALUE) {
            attributes.copied = attributes.copied.or(pointee);
        }
        Ok(Formal { ty, attributes })
    }

    /// Any number of attributes and calling conventions.
    pub(super) fn attributes(&mut self, extras: &mut Extras) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        loop {
            match self.peek() {
                b'a'..=b'z' if self.keyword_attribute(&mut attributes, extras)? => {}
                b'#' if self.peek_at(1).is_ascii_digit() => {
                    self.at += 1;
                    extras.groups.push(self.small_number()?);
                }
                b'"' => {
                    let key = self.string()?;
                    let value = if self.eat(b'=') { self.string()? } else { Default::default() };
                    attributes.note_string(&key, &value, &mut extras.settings);
                }
                _ => return Ok(attributes),
            }
        }
    }

    /// Says whether the next word was one.
    fn keyword_attribute(&mut self, attributes: &mut Attributes, extras: &mut Extras) -> Result<bool> {
        let word = self.peek_word();
        let Some(meaning) = meaning(word) else { return Ok(false) };
        self.advance(word.len());
        match meaning {
            Meaning::Mark(marks) => {
                attributes.marks |= marks;
                if self.peek() == b'(' {
                    self.skip_brackets()?;
                }
            }
            Meaning::Align => attributes.align = self.attribute_alignment()?,
            Meaning::StackAlign => attributes.stack_align = self.attribute_alignment()?,
            Meaning::Dereferenceable => {
                self.expect(b'(')?;
                attributes.dereferenceable = self.number()?.try_into().unwrap_or(u32::MAX);
                self.expect(b')')?;
            }
            Meaning::Captures => attributes.marks |= self.captures()?,
            Meaning::ByValue => {
                attributes.marks |= Marks::BY_VALUE;
                if self.eat(b'(') {
                    attributes.copied = Some(self.ty()?);
                    self.expect(b')')?;
                }
            }
            Meaning::Memory => attributes.marks |= self.memory_effects()?,
            Meaning::Subnormals => attributes.marks |= self.subnormal_modes()?,
            Meaning::Kernel => extras.is_kernel = true,
            Meaning::Convention => extras.is_kernel |= self.number()? == attributes::KERNEL_CONVENTION,
            Meaning::Foreign => {
                let message = format!("the attribute `{}` is not supported", word.escape_ascii());
                return Err(self.error(message));
            }
        }
        Ok(true)
    }

    /// `8`, `(8)` or `=8`
    fn attribute_alignment(&mut self) -> Result<u32> {
        let in_parentheses = !self.eat(b'=') && self.eat(b'(');
        let align = self.alignment()?;
        if in_parentheses {
            self.expect(b')')?;
        }
        Ok(align)
    }

    #[inline(always)]
    pub(super) fn alignment(&mut self) -> Result<u32> {
        let at = self.at;
        attributes::alignment(self.number()?).map_err(|error| error.or_at(self.position_of(at)))
    }

    /// `(ieee, float: preservesign|ieee)`, where the mode of results stands before that of operands.
    fn subnormal_modes(&mut self) -> Result<Marks> {
        let mut marks = Marks::NONE;
        self.expect(b'(')?;
        self.list(b')', |this| {
            let is_for_float = this.eat_word(b"float") && this.eat(b':');
            let flushes = this.word() == b"preservesign";
            marks |= if is_for_float { attributes::float_mode(flushes) } else { Marks::FLUSHES.when(flushes) };
            if this.eat(b'|') {
                this.word();
            }
            Ok(())
        })?;
        Ok(marks)
    }

    /// `(read, argmem: readwrite)`
    fn memory_effects(&mut self) -> Result<Marks> {
        let mut marks = Marks::NO_READ | Marks::NO_WRITE | Marks::ARGUMENT_MEMORY_ONLY;
        self.expect(b'(')?;
        self.list(b')', |this| {
            let mut is_argument = false;
            if this.peek_at(this.peek_word().len()) == b':' {
                is_argument = this.word() == b"argmem";
                this.advance(1);
            }
            let broken = match this.peek_word() {
                b"none" => Marks::NONE,
                b"read" => Marks::NO_READ,
                b"write" => Marks::NO_WRITE,
                b"readwrite" => Marks::NO_READ | Marks::NO_WRITE,
                _ => return Err(this.expected("a kind of access")),
            };
            marks = marks.without(broken | Marks::ARGUMENT_MEMORY_ONLY.when(broken != Marks::NONE && !is_argument));
            this.word();
            Ok(())
        })?;
        Ok(marks)
    }

    /// `(address, ret: address, provenance)`
    fn captures(&mut self) -> Result<Marks> {
        let mut marks = Marks::NO_CAPTURE;
        self.expect(b'(')?;
        self.list(b')', |this| {
            if this.eat_word(b"ret") {
                this.expect(b':')?;
            }
            marks = marks.when(matches!(this.word(), b"none" | b"address" | b"address_is_null"));
            Ok(())
        })?;
        Ok(marks)
    }
}

enum Meaning {
    /// Any argument in parentheses is skipped.
    Mark(Marks),
    Align,
    StackAlign,
    Dereferenceable,
    Captures,
    ByValue,
    Memory,
    Subnormals,
    Kernel,
    /// `cc`, which a number follows.
    Convention,
    /// It changes how an argument is passed, in a way that we lack.
    Foreign,
}

/// What a word means as an attribute. Those that we ignore are listed too: nothing else tells where a run ends.
#[rustfmt::skip]
fn meaning(word: &[u8]) -> Option<Meaning> {
    Some(Meaning::Mark(match word {
        b"align" => return Some(Meaning::Align),
        b"alignstack" => return Some(Meaning::StackAlign),
        b"dereferenceable" => return Some(Meaning::Dereferenceable),
        b"captures" => return Some(Meaning::Captures),
        b"byval" => return Some(Meaning::ByValue),
        b"memory" => return Some(Meaning::Memory),
        b"denormal_fpenv" => return Some(Meaning::Subnormals),
        b"ptx_kernel" | b"cc71" => return Some(Meaning::Kernel),
        b"cc" => return Some(Meaning::Convention),
        b"inalloca" | b"preallocated" | b"win64cc" | b"x86_vectorcallcc" | b"x86_regcallcc" => return Some(Meaning::Foreign),
        b"signext" => Marks::SIGN_EXTEND,
        b"zeroext" => Marks::ZERO_EXTEND,
        b"noalias" => Marks::NO_ALIAS,
        b"sret" => Marks::STRUCT_RETURN,
        b"readnone" => Marks::NO_READ | Marks::NO_WRITE,
        b"readonly" => Marks::NO_WRITE,
        b"writeonly" => Marks::NO_READ,
        b"nocapture" => Marks::NO_CAPTURE,
        b"nosync" => Marks::NO_SYNC,
        b"argmemonly" => Marks::ARGUMENT_MEMORY_ONLY,
        b"convergent" => Marks::CONVERGENT,
        b"willreturn" => Marks::WILL_RETURN,
        b"inlinehint" => Marks::INLINE_HINT,
        b"alwaysinline" => Marks::ALWAYS_INLINE,
        b"noinline" => Marks::NO_INLINE,
        b"allocalign" | b"allockind" | b"allocptr" | b"allocsize" | b"builtin" | b"byref"
        | b"cold" | b"coro_elide_safe" | b"coro_only_destroy_when_complete" | b"dead_on_return" | b"dead_on_unwind"
        | b"dereferenceable_or_null" | b"disable_sanitizer_instrumentation"
        | b"elementtype" | b"fn_ret_thunk_extern" | b"hot" | b"hybrid_patchable" | b"immarg"
        | b"inaccessiblemem_or_argmemonly" | b"inaccessiblememonly" | b"initializes" | b"inreg" | b"jumptable"
        | b"minsize" | b"mustprogress" | b"naked" | b"nest" | b"nobuiltin" | b"nocallback"
        | b"nocf_check" | b"nocreateundeforpoison" | b"nodivergencesource" | b"noduplicate" | b"noext" | b"nofpclass"
        | b"nofree" | b"noimplicitfloat" | b"nomerge" | b"nonlazybind" | b"nonnull" | b"noprofile" | b"norecurse"
        | b"noredzone" | b"noreturn" | b"nosanitize_bounds" | b"nosanitize_coverage" | b"noundef"
        | b"nounwind" | b"null_pointer_is_valid" | b"optdebug" | b"optforfuzzing" | b"optnone" | b"optsize"
        | b"presplitcoroutine" | b"range" | b"returned" | b"returns_twice" | b"safestack" | b"shadowcallstack"
        | b"skipprofile" | b"speculatable" | b"speculative_load_hardening" | b"ssp" | b"sspreq" | b"sspstrong"
        | b"strictfp" | b"swiftasync" | b"swifterror" | b"swiftself" | b"uwtable" | b"vscale_range" | b"writable"
        | b"ptx_device" | b"spir_func" => Marks::NONE,
        [b'c', b'c', b'0'..=b'9', ..] | [_, .., b'c', b'c'] => Marks::NONE,
        _ if word.starts_with(b"sanitize_") => Marks::NONE,
        _ => return None,
    }))
}

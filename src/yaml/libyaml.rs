//! A safe wrapper around libyaml's parser and emitter, which are what Ansible itself uses.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ptr, slice};

#[expect(clippy::unsafe_removed_from_name, reason = "its functions still need unsafe blocks")]
use unsafe_libyaml as sys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarStyle {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
}

/// Lines and columns count from 1.
#[derive(Clone, Copy)]
pub struct Mark {
    pub line: u32,
    pub column: u32,
}

pub struct Event {
    pub kind: EventKind,
    pub anchor: Option<String>,
    pub tag: Option<String>,
    pub mark: Mark,
}

pub enum EventKind {
    /// The start of the stream, or either end of a document.
    Boundary,
    StreamEnd,
    Alias(String),
    Scalar {
        text: String,
        plain: bool,
    },
    ListStart,
    MapStart,
    CollectionEnd,
}

pub struct SyntaxError {
    pub problem: String,
    pub mark: Mark,
    /// What was being read, and where that began.
    pub context: Option<(String, Mark)>,
}

pub struct Parser<'text> {
    /// A raw box, because libyaml keeps pointers to its own state.
    state: *mut sys::yaml_parser_t,
    text: &'text str,
}

impl<'text> Parser<'text> {
    pub fn new(text: &'text str) -> Self {
        let state = Box::into_raw(Box::<sys::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: initialising fills `state` and cannot fail, and `text` outlives the parser.
        unsafe {
            let _ = sys::yaml_parser_initialize(state);
            sys::yaml_parser_set_encoding(state, sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(state, text.as_ptr(), text.len() as u64);
        }
        Self { state, text }
    }

    pub fn next_event(&mut self) -> Result<Event, SyntaxError> {
        let mut event = MaybeUninit::<sys::yaml_event_t>::uninit();
        // SAFETY: a successful parse fills `event`, which is copied before it is freed.
        unsafe {
            if sys::yaml_parser_parse(self.state, event.as_mut_ptr()).fail {
                return Err(self.error());
            }
            let copy = copy_event(event.assume_init_ref());
            sys::yaml_event_delete(event.as_mut_ptr());
            Ok(copy)
        }
    }

    fn error(&self) -> SyntaxError {
        // SAFETY: `state` is initialised, and its messages are null or static C strings.
        let (state, problem, context) = unsafe {
            let state = &*self.state;
            (state, copy_string(state.problem.cast()), copy_string(state.context.cast()))
        };
        SyntaxError {
            problem: problem.unwrap_or_default(),
            mark: match state.error {
                sys::YAML_READER_ERROR => self.mark_at(state.problem_offset as usize),
                _ => mark(state.problem_mark),
            },
            context: context.map(|context| (context, mark(state.context_mark))),
        }
    }

    fn mark_at(&self, offset: usize) -> Mark {
        let before = self.text.get(..offset).unwrap_or_default();
        let column = before.chars().rev().take_while(|character| *character != '\n').count();
        Mark { line: before.split('\n').count() as u32, column: column as u32 + 1 }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `state` came from `Box::into_raw` and is not used again.
        unsafe {
            sys::yaml_parser_delete(self.state);
            drop(Box::from_raw(self.state));
        }
    }
}

fn mark(mark: sys::yaml_mark_t) -> Mark {
    Mark { line: mark.line as u32 + 1, column: mark.column as u32 + 1 }
}

/// `pointer` must be null or a C string.
unsafe fn copy_string(pointer: *const u8) -> Option<String> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer.cast()) }.to_string_lossy().into_owned())
}

/// `event` must come straight from the parser.
unsafe fn copy_event(event: &sys::yaml_event_t) -> Event {
    // SAFETY: the event's type says which member of the union is filled.
    unsafe {
        let data = &event.data;
        let bare = |kind| (kind, ptr::null_mut(), ptr::null_mut());
        let (kind, anchor, tag) = match event.type_ {
            sys::YAML_SCALAR_EVENT => {
                let bytes = slice::from_raw_parts(data.scalar.value, data.scalar.length as usize);
                let text = String::from_utf8_lossy(bytes).into_owned();
                let plain = data.scalar.style == sys::YAML_PLAIN_SCALAR_STYLE;
                (EventKind::Scalar { text, plain }, data.scalar.anchor, data.scalar.tag)
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                (EventKind::ListStart, data.sequence_start.anchor, data.sequence_start.tag)
            }
            sys::YAML_MAPPING_START_EVENT => {
                (EventKind::MapStart, data.mapping_start.anchor, data.mapping_start.tag)
            }
            sys::YAML_ALIAS_EVENT => {
                bare(EventKind::Alias(copy_string(data.alias.anchor).unwrap_or_default()))
            }
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => bare(EventKind::CollectionEnd),
            sys::YAML_STREAM_END_EVENT | sys::YAML_NO_EVENT => bare(EventKind::StreamEnd),
            _ => bare(EventKind::Boundary),
        };
        Event { kind, anchor: copy_string(anchor), tag: copy_string(tag), mark: mark(event.start_mark) }
    }
}

/// What the emitter is told to write.
pub enum Output<'a> {
    StreamStart,
    DocumentStart {
        explicit: bool,
    },
    /// `plain` and `quoted` say in which styles the text reads back as `tag` without naming it.
    Scalar {
        text: &'a str,
        tag: &'static CStr,
        plain: bool,
        quoted: bool,
        style: ScalarStyle,
    },
    ListStart {
        flow: bool,
    },
    ListEnd,
    MapStart {
        flow: bool,
    },
    MapEnd,
    DocumentEnd {
        explicit: bool,
    },
    StreamEnd,
}

pub struct Emitter<'buffer> {
    state: *mut sys::yaml_emitter_t,
    buffer: PhantomData<&'buffer mut Vec<u8>>,
}

impl<'buffer> Emitter<'buffer> {
    /// A `width` of `None` never wraps.
    pub fn new(buffer: &'buffer mut Vec<u8>, indent: usize, width: Option<usize>) -> Self {
        let state = Box::into_raw(Box::<sys::yaml_emitter_t>::new_uninit()).cast();
        // SAFETY: initialising fills `state` and cannot fail, and `buffer` outlives the emitter.
        unsafe {
            let _ = sys::yaml_emitter_initialize(state);
            sys::yaml_emitter_set_unicode(state, true);
            sys::yaml_emitter_set_indent(state, i32::try_from(indent).unwrap_or(0));
            sys::yaml_emitter_set_width(state, width.and_then(|width| width.try_into().ok()).unwrap_or(-1));
            sys::yaml_emitter_set_output(state, append, ptr::from_mut(buffer).cast());
        }
        Self { state, buffer: PhantomData }
    }

    /// Writing to memory fails only for events out of order, which would be a fault of ours.
    pub fn emit(&mut self, output: Output<'_>) {
        let mut event = MaybeUninit::<sys::yaml_event_t>::uninit();
        let event = event.as_mut_ptr();
        let (none, null) = (ptr::null(), ptr::null_mut());
        // SAFETY: the initialisers copy what they are given, and the emitter takes the event over.
        let written = unsafe {
            let made = match output {
                Output::StreamStart => {
                    sys::yaml_stream_start_event_initialize(event, sys::YAML_UTF8_ENCODING)
                }
                Output::DocumentStart { explicit } => {
                    sys::yaml_document_start_event_initialize(event, ptr::null_mut(), null, null, !explicit)
                }
                Output::Scalar { text, tag, plain, quoted, style } => sys::yaml_scalar_event_initialize(
                    event,
                    none,
                    tag.as_ptr().cast(),
                    text.as_ptr(),
                    i32::try_from(text.len()).unwrap_or(i32::MAX),
                    plain,
                    quoted,
                    match style {
                        ScalarStyle::Plain => sys::YAML_PLAIN_SCALAR_STYLE,
                        ScalarStyle::SingleQuoted => sys::YAML_SINGLE_QUOTED_SCALAR_STYLE,
                        ScalarStyle::DoubleQuoted => sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
                        ScalarStyle::Literal => sys::YAML_LITERAL_SCALAR_STYLE,
                        ScalarStyle::Folded => sys::YAML_FOLDED_SCALAR_STYLE,
                    },
                ),
                Output::ListStart { flow } => {
                    let style =
                        if flow { sys::YAML_FLOW_SEQUENCE_STYLE } else { sys::YAML_BLOCK_SEQUENCE_STYLE };
                    sys::yaml_sequence_start_event_initialize(event, none, none, true, style)
                }
                Output::MapStart { flow } => {
                    let style =
                        if flow { sys::YAML_FLOW_MAPPING_STYLE } else { sys::YAML_BLOCK_MAPPING_STYLE };
                    sys::yaml_mapping_start_event_initialize(event, none, none, true, style)
                }
                Output::ListEnd => sys::yaml_sequence_end_event_initialize(event),
                Output::MapEnd => sys::yaml_mapping_end_event_initialize(event),
                Output::DocumentEnd { explicit } => sys::yaml_document_end_event_initialize(event, !explicit),
                Output::StreamEnd => sys::yaml_stream_end_event_initialize(event),
            };
            made.ok && sys::yaml_emitter_emit(self.state, event).ok
        };
        debug_assert!(written, "libyaml refused an event");
    }
}

impl Drop for Emitter<'_> {
    fn drop(&mut self) {
        // SAFETY: `state` came from `Box::into_raw` and is not used again.
        unsafe {
            sys::yaml_emitter_delete(self.state);
            drop(Box::from_raw(self.state));
        }
    }
}

unsafe fn append(buffer: *mut c_void, bytes: *mut u8, length: u64) -> i32 {
    // SAFETY: `buffer` is the vector given to `Emitter::new`, and libyaml passes `length` valid bytes.
    unsafe { (*buffer.cast::<Vec<u8>>()).extend_from_slice(slice::from_raw_parts(bytes, length as usize)) };
    1
}

//! Protobuf by field number. It shares no definitions with rplay, so a wrong number there shows here.

#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

pub fn message() -> Message {
    Message::default()
}

impl Message {
    pub fn with_number(mut self, field: u64, value: impl Into<u64>) -> Self {
        self.push_varint(field << 3);
        self.push_varint(value.into());
        self
    }

    /// Adds a string, bytes or a message.
    pub fn with(mut self, field: u64, value: impl AsRef<[u8]>) -> Self {
        self.push_varint((field << 3) | 2);
        self.push_varint(value.as_ref().len() as u64);
        self.0.extend(value.as_ref());
        self
    }

    pub fn with_each(self, field: u64, values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        values.into_iter().fold(self, |message, value| message.with(field, value))
    }

    pub fn number(&self, field: u64) -> u64 {
        self.fields(field).into_iter().fold(0, |_, found| match found {
            Field::Number(number) => number,
            Field::Bytes(_) => panic!("field {field} is not a number"),
        })
    }

    pub fn flag(&self, field: u64) -> bool {
        self.number(field) != 0
    }

    pub fn messages(&self, field: u64) -> Vec<Message> {
        let content = |found| match found {
            Field::Bytes(bytes) => Message(bytes.to_vec()),
            Field::Number(_) => panic!("field {field} is a number"),
        };
        self.fields(field).into_iter().map(content).collect()
    }

    pub fn message(&self, field: u64) -> Message {
        self.messages(field).pop().unwrap_or_default()
    }

    pub fn text(&self, field: u64) -> String {
        String::from_utf8(self.message(field).0).unwrap()
    }

    fn fields(&self, wanted: u64) -> Vec<Field<'_>> {
        let (mut rest, mut found) = (self.0.as_slice(), Vec::new());
        while !rest.is_empty() {
            let (key, number) = (take_varint(&mut rest), take_varint(&mut rest));
            let field = match key & 7 {
                0 => Field::Number(number),
                2 => Field::Bytes(rest.split_off(..number as usize).unwrap()),
                other => panic!("no Talos request has wire type {other}"),
            };
            if key >> 3 == wanted {
                found.push(field);
            }
        }
        found
    }

    fn push_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

fn take_varint(bytes: &mut &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
    bytes
        .split_off(..length)
        .unwrap()
        .iter()
        .rev()
        .fold(0, |value, byte| (value << 7) | u64::from(byte & 0x7f))
}

/// The gRPC status codes that Talos uses.
#[derive(Clone, Copy, Debug)]
pub enum Code {
    Unknown = 2,
    InvalidArgument = 3,
    DeadlineExceeded = 4,
    NotFound = 5,
    AlreadyExists = 6,
    PermissionDenied = 7,
    FailedPrecondition = 9,
    Unimplemented = 12,
    Internal = 13,
    Unavailable = 14,
}

#[derive(Clone, Debug)]
pub struct Status(pub Code, pub String);

pub fn refuse<T>(code: Code, text: impl Into<String>) -> Result<T, Status> {
    Err(Status(code, text.into()))
}

pub enum Answer {
    /// A unary reply of the machine service, which gets its metadata and its wrapper on the way out.
    Item(Message),
    /// A stream whose messages start with metadata.
    Stream(Vec<Message>),
    /// Messages that go out as they are.
    Plain(Vec<Message>),
}

impl Answer {
    /// A file, in small pieces so that a client must join them.
    pub fn file(content: &[u8]) -> Self {
        Self::Stream(content.chunks(700).map(|piece| message().with(2, piece)).collect())
    }
}

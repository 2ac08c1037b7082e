//! Python's `random`, so that a seed gives the answer that it gives in Ansible.

use sha2::{Digest, Sha512};

use crate::error::{Error, Result};
use crate::files::encoding::require_utf8;
use crate::template::term::Term;

const STATE_WORDS: usize = 624;

pub enum Random {
    /// Fit for passwords.
    System,
    /// The Mersenne Twister, MT19937.
    Seeded { state: Vec<u32>, next: usize },
}

impl Random {
    pub fn new(seed: Option<&Term>) -> Result<Self> {
        let big_endian = match seed {
            None => return Ok(Self::System),
            Some(Term::Str(text)) => {
                [require_utf8(text)?.as_bytes(), &Sha512::digest(text.as_bytes())].concat()
            }
            Some(Term::Bytes(bytes)) => [bytes, &Sha512::digest(bytes)[..]].concat(),
            Some(number @ Term::Float(_)) if let Some(ratio) = number.ratio() => {
                super::hash_number(ratio).to_be_bytes().into()
            }
            Some(other) => {
                other.int().map_err(|error| error.context("the seed"))?.unsigned_abs().to_be_bytes().into()
            }
        };
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte));
        let mut key: Vec<u32> = big_endian.rchunks(4).map(word).collect();
        while key.len() > 1 && key.last() == Some(&0) {
            key.pop();
        }
        Ok(Self::Seeded { state: initial_state(&key), next: STATE_WORDS })
    }

    /// A number from 0 up to, and not including, `bound`.
    pub fn below(&mut self, bound: u128) -> Result<u128> {
        if bound == 0 {
            return Err(Error::failed("there is nothing to choose from"));
        }
        let bits = 128 - bound.leading_zeros();
        loop {
            let part = |start: u32| u128::from(self.word() >> (start + 32).saturating_sub(bits)) << start;
            let number = (0..bits).step_by(32).map(part).sum();
            if number < bound {
                return Ok(number);
            }
        }
    }

    pub fn choose<T: Clone>(&mut self, items: &[T]) -> Result<T> {
        Ok(items[self.below(items.len() as u128)? as usize].clone())
    }

    pub fn text(&mut self, alphabet: &str, length: usize) -> Result<String> {
        let alphabet: Vec<char> = alphabet.chars().collect();
        (0..crate::template::limits::check_items(length)?).map(|_| self.choose(&alphabet)).collect()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) -> Result<()> {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u128 + 1)? as usize);
        }
        Ok(())
    }

    fn word(&mut self) -> u32 {
        let Self::Seeded { state, next } = self else { return rand::random() };
        if *next == STATE_WORDS {
            for index in 0..STATE_WORDS {
                let joined = (state[index] & 0x8000_0000) | (state[(index + 1) % STATE_WORDS] & 0x7fff_ffff);
                state[index] =
                    state[(index + 397) % STATE_WORDS] ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df);
            }
            *next = 0;
        }
        let mut word = state[*next];
        *next += 1;
        word ^= word >> 11;
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        word ^ (word >> 18)
    }
}

fn initial_state(key: &[u32]) -> Vec<u32> {
    let spread = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
    let mut state = vec![19_650_218_u32; STATE_WORDS];
    for index in 1..STATE_WORDS {
        state[index] = spread(state[index - 1], 1_812_433_253).wrapping_add(index as u32);
    }
    let keyed_rounds = STATE_WORDS.max(key.len());
    for (round, index) in (1..STATE_WORDS).cycle().take(keyed_rounds + STATE_WORDS - 1).enumerate() {
        state[index] = if round < keyed_rounds {
            let place = round % key.len();
            (state[index] ^ spread(state[index - 1], 1_664_525))
                .wrapping_add(key[place])
                .wrapping_add(place as u32)
        } else {
            (state[index] ^ spread(state[index - 1], 1_566_083_941)).wrapping_sub(index as u32)
        };
        if index == STATE_WORDS - 1 {
            state[0] = state[index];
        }
    }
    state[0] = 0x8000_0000;
    state
}

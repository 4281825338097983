/// An enum that people write as a word: in any letter case, with `-`, `_` or a space.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident, $noun:literal {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                $crate::macros::find_word($noun, text, &[$($word),+]).map(|at| Self::ALL[at])
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::Error;

            fn try_from(text: String) -> $crate::Result<Self> {
                text.parse()
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "enum": [$($word),+] })
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

pub fn find_word(noun: &str, text: &str, words: &[&str]) -> crate::Result<usize> {
    let plain = |word: &str| word.trim().to_ascii_lowercase().replace(['_', ' '], "-");
    let wanted = plain(text);
    words.iter().position(|word| plain(word) == wanted).ok_or_else(|| {
        crate::Error::invalid(format!("'{text}' is not a known {noun}; use {}", words.join(", ")))
    })
}

/// Completes a struct that derives serde with `remote = "Self"`, so that its keys may be written
/// in any letter case. The parser still sees each key, and so can name the line of a wrong one.
macro_rules! keys_in_any_case {
    ($name:ident, $expecting:literal) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, output)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                struct Visitor;

                impl<'de> serde::de::Visitor<'de> for Visitor {
                    type Value = $name;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str($expecting)
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(
                        self,
                        map: A,
                    ) -> Result<$name, A::Error> {
                        let map = $crate::macros::LowercaseKeys(map);
                        $name::deserialize(serde::de::value::MapAccessDeserializer::new(map))
                    }
                }

                input.deserialize_map(Visitor)
            }
        }
    };
}

pub struct LowercaseKeys<A>(pub A);

impl<'de, A: serde::de::MapAccess<'de>> serde::de::MapAccess<'de> for LowercaseKeys<A> {
    type Error = A::Error;

    fn next_key_seed<K: serde::de::DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        self.0.next_key_seed(Lowercase(seed))
    }

    fn next_value_seed<V: serde::de::DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, A::Error> {
        self.0.next_value_seed(seed)
    }
}

struct Lowercase<K>(K);

impl<'de, K: serde::de::DeserializeSeed<'de>> serde::de::DeserializeSeed<'de> for Lowercase<K> {
    type Value = K::Value;

    fn deserialize<D: serde::Deserializer<'de>>(self, input: D) -> Result<K::Value, D::Error> {
        let key = <String as serde::Deserialize>::deserialize(input)?.to_ascii_lowercase();
        self.0.deserialize(serde::de::value::StringDeserializer::new(key))
    }
}

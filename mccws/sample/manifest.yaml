# This sample is model-written and model-labelled: it shows how mccws works and supports no accuracy claim.
corpora:
  medium:
    description: Dictionary words, with personal names whole and suffixes attached.
    licence: Apache-2.0
    credit: Written and labelled by a language model for mccws.
    format: words
    train: medium.train.txt
    test: medium.test.txt
  fine:
    description: Shortest words, with family names, suffixes and date units split off.
    licence: Apache-2.0
    credit: Written and labelled by a language model for mccws.
    format: words
    train: fine.train.txt
    test: fine.test.txt
  coarse:
    description: Longest words, with named entities, dates, quantities and verbs plus aspect markers whole.
    licence: Apache-2.0
    credit: Written and labelled by a language model for mccws.
    format: words
    train: coarse.train.txt
    test: coarse.test.txt

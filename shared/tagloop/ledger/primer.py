"""Phrases common in questions, which give a short text something to refer back to.

Part of the store's format: with one byte changed, stored text no longer expands. A dictionary
trained on a site would do better, but would keep pieces of deleted questions.
"""

PRIMER = b"""\
Traceback (most recent call last): File Exception in thread "main" java.lang. at \
org.springframework. import public static void private final class return new String function \
const null true false System.out.println( console.log( #include <ol>
<li></li>
</ol> <h2></h2> <hr> <br> <img src="https://i.stack.imgur.com/ .png" alt="enter image \
description here"></a> https://github.com/ https://stackoverflow.com/questions/ \
https://en.wikipedia.org/wiki/ <span class="math-container">$</span>
according to actually additional advice alternative although always amount another anything \
application approach appropriate around available basically because before behavior better \
between certain change command common compared completely configuration consider correct create \
currently default definition description determine difference between different directly \
documentation during each effect either enough environment equation especially essentially \
everything exactly example expected experience explain explanation following generally generate \
happens however idea implementation important including information inside installed instead of \
interested issue known large little message method minutes missing multiple necessary normal \
nothing number of original output particular perhaps possible probably problem process program \
project properly provide question rather than really reason recently recommend reference \
regarding related required result running second seems to be server several should be similar \
simple since small solution something like sometimes specific standard started still substitute \
suggestions suppose system temperature the same thing thought through together typically \
unfortunately until usually value various version water whether which is while without working \
wrong
As far as I know, Here is my code: Here's what I have so far. For example, In other words, At \
the moment a lot of a couple of a bit of as well as in order to so that such as due to based on \
depending on more than less than at least one of the some of the all of the part of the the end \
of the the first time the other kind of type of make sure able to has been have been will be \
would be can be could be might be needs to be supposed to It seems that It looks like it doesn't \
work there is no there are they are this is the that it is if you
Any help would be appreciated. Thanks in advance. Thank you! Can someone please help me \
understand Does anyone know how to What am I doing wrong? What is the best way to What's the \
difference What are the Why does the Why is How does How can I How do you How do I Should I use \
Can I Is it possible to Is there a way to Is there any Is this Are there any My question is, I \
was wondering if I would like to know I'd like to I want to I need to I am trying to I'm trying \
to I've tried I have tried I am using I'm using I'm not sure I don't understand I don't have I \
can't find I've been I've read that I noticed that I know that I think I found I get the \
following error when I However, I have a
<blockquote>
  <p></p>
</blockquote>

<ul>
<li></li>
<li></li>
</ul>

<pre><code></code></pre>

<p><a href="https://www.com/" rel="nofollow noreferrer"></a> <strong></strong> <em></em> \
<code></code> &quot; &amp; &lt;&gt; about the from the with the into the for the and the that \
the on the to the in the of the, but I, and it. The .</p>

<p>I ?</p>"""

# How often each byte and each length of match occurs in English with markup, which spares a short
# text from working that out and storing it. It is the head of a dictionary that
# `zstandard.train_dictionary` made from this project's example history and docs.
STATISTICS = bytes.fromhex(
    "37a430ec010000003b10b89b3407fcff575555955c55157cb4eab56b774a89644a224d73c94e495a0aad5acd"
    "b72d18fecc1df1ffede744be5c84feb7dd31185a00bd601c4300000006070b862775cc030004800029c3a2d5"
    "c651cc18000031000000000000000000000000008012000000f4cba40345a4e148208ea324073ac810221a01"
    "00000000010000000400000008000000"
)

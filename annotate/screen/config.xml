{% macro twins(short) %}{{ short }},{{ short }}{{ names.SEP }}{% endmacro %}
{# A choice without a key is given a plain letter, so those that must have none get a chord that nobody presses. #}
{% macro no_key(letter) %}ctrl+alt+shift+{{ letter }}{% endmacro %}
<View className="screen">
  <Style>{{ style }}</Style>
  <Relations choice="single">
    {% for kind in link_kinds %}
    <Relation value="{{ kind }}"/>
    {% endfor %}
  </Relations>
  <View className="bar">
    <Labels name="{{ names.LABELS }}" toName="{{ names.TEXT }}" choice="single">
      {% for short, label, colour, pale in labels %}
      <Label value="{{ short }}" background="{{ pale }}" selectedColor="#000000" hotkey="{{ loop.index }}"/>
      <Label value="{{ short }}{{ names.SEP }}" html="{{ names.SEP }}" background="{{ colour }}" hotkey="shift+{{ loop.index }}"/>
      {% endfor %}
      <Label value="{{ names.JOIN }}" background="#b8bcc4" selectedColor="#000000" hotkey="j"/>
      <Label value="{{ names.UNLABELLED }}" background="#c4c9d1" selectedColor="#000000" hotkey="0"/>
      <Label value="{{ names.UNLABELLED }}{{ names.SEP }}" background="#8a93a0" hotkey="shift+0"/>
      <Label value="{{ names.NODE }}" background="#e4d380" selectedColor="#000000" hotkey="n"/>
      <Label value="{{ names.NODE }}{{ names.SEP }}" background="#59a14f" hotkey="shift+n"/>
    </Labels>
    <View className="node">
      <View className="row answer">
        <Choices name="{{ names.ANSWER }}" toName="{{ names.TEXT }}" perRegion="true" showInline="true" choice="single">
          <Choice value="correct" hotkey="c"/>
          <Choice value="incorrect" hotkey="x"/>
          <Choice value="undecided" hotkey="v"/>
        </Choices>
      </View>
      <View className="row to-question">
        <Choices name="{{ names.TO_QUESTION }}" toName="{{ names.TEXT }}" perRegion="true" showInline="true" choice="multiple">
          {% for kind in link_kinds %}
          <Choice value="{{ kind }}" hotkey="{{ 'asdfg'[loop.index0] }}"/>
          {% endfor %}
        </Choices>
      </View>
      <View className="row sublabels">
        <Choices name="{{ names.SUBLABEL }}" toName="{{ names.TEXT }}" perRegion="true" showInline="true" choice="single"
                 visibleWhen="region-selected" whenTagName="{{ names.LABELS }}" whenLabelValue="{{ twins('Inference') }}">
          {% for sublabel, key in sublabels %}
          <Choice value="{{ sublabel }}" html="{{ sublabel.split('-')[0] }} [{{ key }}]" hotkey="{{ key }},shift+{{ key }}"/>
          {% endfor %}
        </Choices>
        <Choices name="{{ names.CHECK_SUBLABEL }}" toName="{{ names.TEXT }}" perRegion="true" showInline="true" choice="single"
                 visibleWhen="region-selected" whenTagName="{{ names.LABELS }}" whenLabelValue="{{ twins('Verification') }}">
          <Choice value="{{ test_case }}" html="Test [k]" hotkey="k,shift+k"/>
        </Choices>
      </View>
    </View>
  </View>
  <View className="columns">
    <View className="trace">
      <HyperText name="banner" value="$banner" inline="true" selectionEnabled="false"/>
      <View className="cot">
        <Text name="{{ names.TEXT }}" value="$cot" showLabels="true" saveTextResult="yes" granularity="symbol"/>
      </View>
      <View className="closing">
        {# Not `required`: after Label Studio has refused a Submit, it saves no more drafts. #}
        <View className="row final">
          <Choices name="{{ names.FINAL_VERDICT }}" toName="{{ names.TEXT }}" showInline="true" choice="single-radio">
            <Choice value="correct" hotkey="{{ no_key('c') }}"/>
            <Choice value="incorrect" hotkey="{{ no_key('x') }}"/>
            <Choice value="undecided" hotkey="{{ no_key('v') }}"/>
          </Choices>
        </View>
        <View className="row path-end">
          <Choices name="{{ names.PATH_END }}" toName="{{ names.TEXT }}" showInline="true" choice="multiple">
            <Choice value="The path ends in the reply" alias="{{ names.IN_REPLY }}" hotkey="{{ no_key('r') }}"/>
          </Choices>
        </View>
        <View className="row flags">
          <Choices name="{{ names.FLAGS }}" toName="{{ names.TEXT }}" showInline="true" choice="multiple">
            {% for flag, wording in names.FLAG_NAMES.items() %}
            <Choice value="{{ wording }}" alias="{{ flag }}" hotkey="{{ no_key('tw'[loop.index0]) }}"/>
            {% endfor %}
          </Choices>
        </View>
        <TextArea name="{{ names.COMMENT }}" toName="{{ names.TEXT }}" rows="2" maxSubmissions="1" editable="true"
                  showSubmitButton="true" placeholder="A comment for the lead, if you have one. Press Add to keep it."/>
        <View className="unseen">
          <Choices name="{{ names.SCREEN }}" toName="{{ names.TEXT }}">
            <Choice value="{{ names.LIVE }}" hotkey="{{ no_key('l') }}"/>
          </Choices>
        </View>
      </View>
    </View>
    <View className="side">
      <HyperText name="side" value="$side" inline="true" selectionEnabled="false"/>
    </View>
  </View>
</View>

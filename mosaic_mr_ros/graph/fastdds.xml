<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="mosaic_mr_ros" is_default_profile="true">
    <rtps>
      <!-- Fast DDS 3 asks a peer for each unknown type. If that peer leaves without answering, the
           endpoints that wait for the type never connect. ROS needs only the type's name. -->
      <propertiesPolicy>
        <properties>
          <property>
            <name>fastdds.type_propagation</name>
            <value>disabled</value>
          </property>
        </properties>
      </propertiesPolicy>
    </rtps>
  </participant>
</profiles>
